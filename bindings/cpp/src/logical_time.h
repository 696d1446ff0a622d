// Finding out which time type a LogicalTime or LogicalTimeInterval has.
#pragma once

#include <RTI/time/HLAfloat64Time.h>
#include <RTI/time/HLAinteger64Time.h>

#include <typeinfo>

namespace pacer {

/// `value` as a Concrete time or interval, or null if it is of another type.
template <class Concrete, class Base>
Concrete const* timeCast(Base const& value) {
    // The exact type is the usual case, and far cheaper to test than a dynamic_cast.
    if (typeid(value) == typeid(Concrete)) {
        return static_cast<Concrete const*>(&value);
    }
    return dynamic_cast<Concrete const*>(&value);
}

} // namespace pacer
