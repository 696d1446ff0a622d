#include "exceptions.h"

#include <RTI/Exception.h>
#include <RTI/encoding/EncodingExceptions.h>

#include <ostream>

namespace rti1516e {

Exception::Exception() = default;
Exception::Exception(Exception const&) = default;
Exception& Exception::operator=(Exception const&) = default;
Exception::~Exception() = default;

std::wostream& operator<<(std::wostream& stream, Exception const& exception) {
    return stream << exception.what();
}

namespace {

/// Out of line, so that the string copy is compiled once and not for each exception.
[[gnu::noinline]] std::wstring copyOf(std::wstring const& message) { return message; }

} // namespace

#define PACER_DEFINE_EXCEPTION(Name)                                            \
    Name::Name(std::wstring const& message) noexcept : _msg(copyOf(message)) {} \
    std::wstring Name::what() const noexcept { return copyOf(_msg); }

PACER_EXCEPTIONS(PACER_DEFINE_EXCEPTION)
PACER_DEFINE_EXCEPTION(EncoderException)

} // namespace rti1516e

namespace pacer {
namespace {

template <class Exception>
void raise(std::wstring const& message) {
    throw Exception(message);
}

struct NamedException {
    std::string_view name;
    void (*raise)(std::wstring const& message);
};

#define PACER_NAME_EXCEPTION(Name) {#Name, raise<rti1516e::Name>},
constexpr NamedException namedExceptions[] = {PACER_EXCEPTIONS(PACER_NAME_EXCEPTION)};

} // namespace

void throwException(std::string_view name, std::wstring const& message) {
    for (auto const& exception : namedExceptions) {
        if (exception.name == name) {
            exception.raise(message);
        }
    }
    throw rti1516e::RTIinternalError(std::wstring(name.begin(), name.end()) + L": " + message);
}

} // namespace pacer
