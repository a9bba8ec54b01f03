# A user's project at its smallest. It finds an installed edgefuse, or else fetches one to serve with.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(EDGEFUSE_URL)
  include(FetchContent)
  FetchContent_Declare(edgefuse GIT_REPOSITORY ${EDGEFUSE_URL} GIT_TAG ${EDGEFUSE_TAG})
  set(EDGEFUSE_TRAINING OFF)
  FetchContent_MakeAvailable(edgefuse)
else()
  find_package(edgefuse 0.1 REQUIRED)
  add_executable(train train.cpp)
  target_link_libraries(train PRIVATE edgefuse::edgefuse)
endif()

add_executable(serve serve.cpp)
target_link_libraries(serve PRIVATE edgefuse::serving)
