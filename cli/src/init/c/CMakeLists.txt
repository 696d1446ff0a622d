# If Pacer's bindings are not installed in a standard place, add -DCMAKE_PREFIX_PATH=PREFIX.
cmake_minimum_required(VERSION 3.20)
project(Plant LANGUAGES C)
find_package(Pacer REQUIRED)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

add_executable(plant plant.c)
target_link_libraries(plant Pacer::pacer)
