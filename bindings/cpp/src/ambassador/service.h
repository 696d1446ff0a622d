// Calling a function of pacer.h on behalf of one of the standard's services.
#pragma once

#include "conversion.h"

#include <cstdlib>
#include <memory>
#include <tuple>

namespace pacer {

/// Throws the exception for what this thread's last call returned, if the standard lists it for the
/// service. Otherwise it throws RTIinternalError: a program with throw lists would end on the
/// other.
[[noreturn]] void throwStatus(char const* service, PacerStatus status);

/// Converts a result, and frees what it points at.
template <class Result>
auto adopt(Result result) {
    using Block = std::unique_ptr<void, void (*)(void*)>;
    if constexpr (std::is_same_v<Result, char*>) {
        Block const block(result, std::free);
        return fromC(result);
    } else if constexpr (std::is_same_v<Result, PacerAttributes> ||
                         std::is_same_v<Result, PacerDimensions>) {
        Block const block(const_cast<void*>(static_cast<void const*>(result.items)), std::free);
        return fromC(result);
    } else {
        return fromC(result);
    }
}

struct Service {
    void check(PacerStatus status) const {
        if (status != PACER_OK) {
            throwStatus(name, status);
        }
    }

    template <class Function, class... Arguments>
    void call(Function function, Arguments const&... arguments) const {
        check(function(rti, toC(arguments)...));
    }

    /// Calls a function whose last parameter takes its result, and returns that as it is.
    template <class... Parameters, class... Arguments>
    auto query(PacerStatus (*function)(PacerRti, Parameters...),
               Arguments const&... arguments) const {
        std::remove_pointer_t<std::tuple_element_t<sizeof...(Arguments), std::tuple<Parameters...>>>
            result{};
        call(function, arguments..., &result);
        return result;
    }

    /// As query, with the result in the standard's type.
    template <class Function, class... Arguments>
    auto get(Function function, Arguments const&... arguments) const {
        return adopt(query(function, arguments...));
    }

    PacerRti rti;
    char const* name;
};

} // namespace pacer
