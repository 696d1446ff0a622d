// A small test harness. It and the tests of the standard API are C++11 and use only standard names,
// so they also compile against another copy of the headers.
#pragma once

#include <RTI/VariableLengthData.h>

#include <string>

namespace check {

bool add(char const* name, void (*test)());
void expect(bool passed, char const* what, char const* file, int line);

/// How often this thread has called operator new.
size_t allocations();

/// Bytes written in hex. Spaces are ignored.
rti1516e::VariableLengthData bytes(std::string const& hex);
bool hasBytes(rti1516e::VariableLengthData const& data, std::string const& hex);

template <class Exception, class Action>
bool throws(Action action) {
    try {
        action();
    } catch (Exception const& exception) {
        return !exception.what().empty();
    }
    return false;
}

} // namespace check

#define TEST(name)                                            \
    static void name();                                       \
    static bool const name##_added = check::add(#name, name); \
    static void name()

#define CHECK(...) check::expect((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

#define CHECK_THROWS(Exception, ...)                                                 \
    check::expect(check::throws<Exception>([&] { static_cast<void>(__VA_ARGS__); }), \
                  #__VA_ARGS__ " throws " #Exception, __FILE__, __LINE__)
