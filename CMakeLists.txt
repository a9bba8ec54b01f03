cmake_minimum_required(VERSION 3.22)
project(edgefuse VERSION 0.1.0 LANGUAGES C CXX) # FindHDF5 probes with the C compiler.

set(EDGEFUSE_CUDA AUTO CACHE STRING "Build the GPU back end: ON, OFF, or AUTO if nvcc is found")
option(EDGEFUSE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(EDGEFUSE_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(EDGEFUSE_BENCHMARKS "Build the benchmark programs" ${PROJECT_IS_TOP_LEVEL})
option(EDGEFUSE_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()

include(cmake/cuda.cmake)
include(cmake/targets.cmake)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

# Each folder depends only on those above it.
add_subdirectory(core)
add_subdirectory(layers)
add_subdirectory(compile)
add_subdirectory(datasets)
add_subdirectory(train)
add_subdirectory(profile)
add_subdirectory(include)
add_subdirectory(cli)

if(EDGEFUSE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(EDGEFUSE_EXAMPLES)
  add_subdirectory(examples)
endif()

if(EDGEFUSE_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
