#pragma once

#include <string>
#include <string_view>

namespace pacer {

/// Throws the standard's exception of that name, such as "NotConnected". Any other name throws
/// RTIinternalError, with the name ahead of the message.
[[noreturn]] void throwException(std::string_view name, std::wstring const& message);

} // namespace pacer
