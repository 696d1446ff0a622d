// What the API needs from the compiler.
#pragma once

#include <memory>
#include <stddef.h>

#define RTI_EXPORT __attribute__((visibility("default")))
#define RTI_EXPORT_FEDTIME RTI_EXPORT

// No function here has a throw list. The lists are no part of a symbol's name, and without them an
// override may carry any list or none. These two macros serve programs that spell theirs this way.
#define RTI_THROW(exceptions)
#define RTI_NOEXCEPT noexcept

// Factories return std::auto_ptr, as the standard says, until C++17 removes it; from then on they
// return std::unique_ptr. Both are one pointer, returned in memory, and a return type is no part of
// a symbol's name, so one library serves both. Define RTI_UNIQUE_PTR to choose for yourself.
#ifndef RTI_UNIQUE_PTR
#if __cplusplus >= 201703L
#define RTI_UNIQUE_PTR std::unique_ptr
#else
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
namespace rti1516e_detail {
template <class T>
using AutoPtr = std::auto_ptr<T>;
} // namespace rti1516e_detail
#pragma GCC diagnostic pop
#define RTI_UNIQUE_PTR rti1516e_detail::AutoPtr
#endif
#endif
