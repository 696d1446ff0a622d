# A user's project on the installed package, in every C++ standard that the headers support.
cmake_minimum_required(VERSION 3.20)
project(Consumer LANGUAGES C CXX)

find_package(Pacer REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(fedtime REQUIRED IMPORTED_TARGET fedtime1516e)
pkg_check_modules(pacer REQUIRED IMPORTED_TARGET pacer)
find_library(rti64 rti1516e64 REQUIRED)
find_library(fedtime64 fedtime1516e64 REQUIRED)

# Warnings from the installed headers count too.
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Werror)

function(add_federate standard library)
  add_executable(cxx${standard} federate.cpp)
  set_target_properties(cxx${standard} PROPERTIES CXX_STANDARD ${standard})
  target_link_libraries(cxx${standard} ${library})
  add_custom_command(TARGET cxx${standard} POST_BUILD COMMAND cxx${standard})
endfunction()

add_federate(11 Pacer::fedtime1516e)
add_federate(14 PkgConfig::fedtime)
add_federate(17 Pacer::fedtime1516e)
add_federate(20 "${fedtime64};${rti64}")
target_include_directories(cxx20 PRIVATE ${fedtime_INCLUDE_DIRS})
target_compile_definitions(cxx17 PRIVATE RTI_USE_64BIT_LONGS)

function(add_driver standard library)
  add_executable(c${standard} driver.c)
  set_target_properties(c${standard} PROPERTIES C_STANDARD ${standard} C_EXTENSIONS OFF)
  target_link_libraries(c${standard} ${library})
  add_custom_command(TARGET c${standard} POST_BUILD COMMAND c${standard})
endfunction()

add_driver(99 Pacer::pacer_static)
add_driver(11 PkgConfig::pacer)
