cmake_minimum_required(VERSION 3.20)

file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/../../Cargo.toml" version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(Pacer VERSION ${version} LANGUAGES C CXX)

option(BUILD_TESTING "Build the tests" OFF)
option(PACER_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
add_compile_options(-Wall -Wextra -Wpedantic $<$<BOOL:${PACER_WERROR}>:-Werror>)

include(cmake/Rust.cmake)

add_library(rti1516e SHARED
  src/ambassador/callbacks.cpp
  src/ambassador/connection.cpp
  src/ambassador/conversion.cpp
  src/ambassador/federation_and_objects.cpp
  src/ambassador/ownership_time_and_regions.cpp
  src/ambassador/support.cpp
  src/ambassador/throw_lists.cpp
  src/basic_elements.cpp
  src/bytes.cpp
  src/constructed_elements.cpp
  src/elements.cpp
  src/exceptions.cpp
  src/handles.cpp
  src/logical_time.cpp
  src/records.cpp
  src/variable_length_data.cpp)
target_include_directories(rti1516e PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_definitions(rti1516e PRIVATE PACER_VERSION="${PROJECT_VERSION}")
# The library calls its own functions directly, not through the procedure linkage table.
target_compile_options(rti1516e PRIVATE -fno-semantic-interposition -fno-plt)
target_link_options(rti1516e PRIVATE LINKER:-Bsymbolic-functions)
include(cmake/LongAliases.cmake)
# The C API is inside it and not exported, so that a program needs no library that it did not have.
target_link_libraries(rti1516e PRIVATE Pacer::pacer_static)
target_link_options(rti1516e PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections)
# Handles and values must be out of line for their users, but need not be for the ambassador.
set_target_properties(rti1516e PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)

add_library(fedtime1516e SHARED src/fedtime.cpp)
target_link_libraries(fedtime1516e PUBLIC rti1516e)

foreach(library rti1516e fedtime1516e)
  add_library(Pacer::${library} ALIAS ${library})
  target_compile_features(${library} PRIVATE cxx_std_17 INTERFACE cxx_std_11)
  target_link_options(${library} PRIVATE LINKER:--no-undefined)
  set_target_properties(${library} PROPERTIES CXX_STANDARD 17 INSTALL_RPATH "$ORIGIN")
endforeach()

include(cmake/Install.cmake)

add_executable(bench_c ../../benches/bench.c)
target_link_libraries(bench_c PRIVATE Pacer::pacer_static)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
