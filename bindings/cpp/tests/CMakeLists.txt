set(PACER_PROGRAM "${workspace}/target/debug/pacer" CACHE FILEPATH "The pacer that runs the tests' rigs")
set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)

# Optimizing the tests would only slow their build.
add_compile_options(-O0)

add_library(check OBJECT check.cpp)
target_link_libraries(check PUBLIC fedtime1516e)

# C++11 on a C++17 library: factories hand a std::unique_ptr to a caller that expects std::auto_ptr.
add_executable(standard_api binary_interface.cpp encoding.cpp logical_time.cpp values.cpp)
set_target_properties(standard_api PROPERTIES CXX_STANDARD 11 UNITY_BUILD ON)
target_link_libraries(standard_api PRIVATE check)
add_test(NAME standard_api COMMAND standard_api)

set(CMAKE_CXX_STANDARD 17)

# The library does not export its internals.
add_executable(internals internals.cpp ../src/exceptions.cpp)
target_include_directories(internals PRIVATE ../src)
target_link_libraries(internals PRIVATE check)
add_test(NAME internals COMMAND internals)

# coverage.cpp checks what the others have reached, so it comes last.
set(sources federates.cpp federation.cpp misuse.cpp objects.cpp threads.cpp time_and_regions.cpp coverage.cpp)
list(TRANSFORM sources PREPEND ambassador/)
add_executable(ambassador ${sources})
set_target_properties(ambassador PROPERTIES UNITY_BUILD ON)
target_link_libraries(ambassador PRIVATE check Pacer::pacer pthread)
add_test(NAME ambassador COMMAND ambassador)

add_executable(c_api ../../c/tests/api.c)
target_link_libraries(c_api PRIVATE Pacer::pacer)

add_executable(spacefom_federate spacefom/federate.cpp)
target_link_libraries(spacefom_federate PRIVATE rti1516e)

add_test(NAME install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
set_tests_properties(install PROPERTIES FIXTURES_SETUP installed)

# A user's project, on the installed package.
function(add_project name source)
  add_test(NAME build_${name} COMMAND ${CMAKE_CTEST_COMMAND}
    --build-and-test ${source} ${CMAKE_CURRENT_BINARY_DIR}/${name} --build-generator ${CMAKE_GENERATOR}
    --build-options -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
      "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror" "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror")
  set_tests_properties(build_${name} PROPERTIES FIXTURES_REQUIRED installed FIXTURES_SETUP ${name})
endfunction()

add_project(consumer ${CMAKE_CURRENT_SOURCE_DIR}/consumer)
add_project(mixed ${workspace}/configs/mixed)

function(add_scenario name fixture)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scenario ${name} ${ARGN})
  set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED "${fixture}" SKIP_RETURN_CODE 77
    ENVIRONMENT "PACER=${PACER_PROGRAM};PREFIX=${prefix}")
endfunction()

add_scenario(c_api "" $<TARGET_FILE:c_api>)
add_scenario(c_benchmark "" $<TARGET_FILE:bench_c>)
add_scenario(peer_benchmark installed)
add_scenario(spacefom "" $<TARGET_FILE:spacefom_federate>)
add_scenario(c_starter installed)
add_scenario(cpp_starter installed)
add_scenario(counters mixed ${CMAKE_CURRENT_BINARY_DIR}/mixed)

get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES TIMEOUT 300)
