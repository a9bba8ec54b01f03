# A user's project at its smallest: it takes in edgefuse with add_subdirectory.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

add_subdirectory(../.. edgefuse)

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE edgefuse::core edgefuse::compile)
