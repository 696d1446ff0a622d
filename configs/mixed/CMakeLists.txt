cmake_minimum_required(VERSION 3.20)
project(Counters LANGUAGES C CXX)
find_package(Pacer REQUIRED)

add_executable(counter_c counter.c)
target_link_libraries(counter_c Pacer::pacer)

add_executable(counter_cpp counter.cpp)
target_link_libraries(counter_cpp Pacer::rti1516e)
