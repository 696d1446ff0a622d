#include "check.h"

#include <RTI/Exception.h>

#include <cstdio>
#include <cstdlib>
#include <new>
#include <vector>

namespace {

struct Test {
    char const* name;
    void (*run)();
};

std::vector<Test>& tests() {
    static std::vector<Test> all;
    return all;
}

int failures = 0;
thread_local size_t allocationCount = 0;

} // namespace

// Out of line, or the compiler takes the free() for a mismatch with new.
[[gnu::noinline]] void* operator new(size_t size) {
    ++allocationCount;
    if (void* memory = std::malloc(size)) {
        return memory;
    }
    throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t /*size*/) noexcept {
    std::free(memory);
}

namespace check {

bool add(char const* name, void (*test)()) {
    tests().push_back({name, test});
    return true;
}

void expect(bool passed, char const* what, char const* file, int line) {
    if (!passed) {
        std::printf("%s:%d: failed: %s\n", file, line, what);
        ++failures;
    }
}

size_t allocations() { return allocationCount; }

rti1516e::VariableLengthData bytes(std::string const& hex) {
    std::string raw;
    for (size_t at = hex.find_first_not_of(' '); at != std::string::npos;
         at = hex.find_first_not_of(' ', at + 2)) {
        raw += static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16));
    }
    return {raw.data(), raw.size()};
}

bool hasBytes(rti1516e::VariableLengthData const& data, std::string const& hex) {
    auto const raw = [](rti1516e::VariableLengthData const& value) {
        auto const* first = static_cast<char const*>(value.data());
        return std::vector<char>(first, first + value.size());
    };
    return raw(data) == raw(bytes(hex));
}

} // namespace check

int main() {
    for (Test const& test : tests()) {
        int const before = failures;
        try {
            test.run();
        } catch (rti1516e::Exception const& exception) {
            std::printf("unexpected exception: %ls\n", exception.what().c_str());
            ++failures;
        }
        std::printf("%s %s\n", failures == before ? "ok    " : "FAILED", test.name);
    }
    return failures == 0 && !tests().empty() ? EXIT_SUCCESS : EXIT_FAILURE;
}
