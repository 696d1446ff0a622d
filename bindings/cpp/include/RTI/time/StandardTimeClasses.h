// The shapes that both standard time types share. Include the header of a class, not this one.
//
// Times and intervals run from zero to the largest finite number of their type, and never allocate.
#pragma once

#include <RTI/LogicalTime.h>
#include <RTI/LogicalTimeFactory.h>
#include <RTI/LogicalTimeInterval.h>

#define PACER_DECLARE_INTERVAL(Interval, Number)             \
    class Interval##Impl;                                    \
    class RTI_EXPORT Interval : public LogicalTimeInterval { \
    public:                                                  \
        Interval();                                          \
        Interval(Number value);                              \
        Interval(LogicalTimeInterval const& other);          \
        Interval(Interval const& other);                     \
        ~Interval() noexcept override;                       \
                                                             \
        PACER_INTERVAL_FUNCTIONS(override)                   \
                                                             \
        virtual Number getInterval() const;                  \
        virtual void setInterval(Number value);              \
        virtual Interval& operator=(Interval const& other);  \
        operator Number() const;                             \
                                                             \
    private:                                                 \
        Interval##Impl* _impl;                               \
    };

// The two types take their first value differently, hence Argument.
#define PACER_DECLARE_TIME(Time, Number, Argument)  \
    class Time##Impl;                               \
    class RTI_EXPORT Time : public LogicalTime {    \
    public:                                         \
        Time();                                     \
        Time(Argument value);                       \
        Time(LogicalTime const& other);             \
        Time(Time const& other);                    \
        ~Time() noexcept override;                  \
                                                    \
        PACER_TIME_FUNCTIONS(override)              \
                                                    \
        virtual Number getTime() const;             \
        virtual void setTime(Number value);         \
        virtual Time& operator=(Time const& other); \
        operator Number() const;                    \
                                                    \
    private:                                        \
        Time##Impl* _impl;                          \
    };

#define PACER_DECLARE_TIME_FACTORY(Factory, Time, Interval, Number)             \
    class RTI_EXPORT Factory : public LogicalTimeFactory {                      \
    public:                                                                     \
        Factory();                                                              \
        ~Factory() noexcept override;                                           \
                                                                                \
        PACER_TIME_FACTORY_FUNCTIONS(override)                                  \
                                                                                \
        virtual RTI_UNIQUE_PTR<Time> makeLogicalTime(Number value);             \
        virtual RTI_UNIQUE_PTR<Interval> makeLogicalTimeInterval(Number value); \
    };
