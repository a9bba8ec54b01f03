find_package(GTest REQUIRED)
include(GoogleTest)

add_library(edgefuse_test_support STATIC support/cases.cpp support/checks.cpp)
edgefuse_configure(edgefuse_test_support)
target_include_directories(edgefuse_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(edgefuse_test_support PUBLIC edgefuse::core GTest::gtest fmt::fmt)
# Optimising the tests' own code would only slow the build.
target_compile_options(edgefuse_test_support PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-O0>)

# The program NAME_tests, of the folder's *_test.cpp files and any other SOURCES, less those that
# EXCEPT names. Its tests stay off the network, and out of the user's cache.
function(edgefuse_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;EXCEPT;LINK")
  file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
  list(REMOVE_ITEM tests ${arg_EXCEPT} "")
  add_executable(${name}_tests ${tests} ${arg_SOURCES})
  edgefuse_configure(${name}_tests)
  target_link_libraries(${name}_tests PRIVATE edgefuse_test_support GTest::gtest_main ${arg_LINK})
  if(name STREQUAL core)
    edgefuse_precompile(core_tests gtest/gtest.h)
  else()
    target_precompile_headers(${name}_tests REUSE_FROM core_tests)
  endif()
  gtest_discover_tests(
    ${name}_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES LABELS ${name} ENVIRONMENT EDGEFUSE_OFFLINE=1
    ENVIRONMENT_MODIFICATION EDGEFUSE_CACHE=set:${PROJECT_BINARY_DIR}/test-cache)
endfunction()

add_subdirectory(fixtures)
add_subdirectory(core)
add_subdirectory(layers)
add_subdirectory(compile)
add_subdirectory(serving)
add_subdirectory(fuzz)
add_subdirectory(datasets)
add_subdirectory(parsers)
add_subdirectory(sampling)
add_subdirectory(train)
add_subdirectory(profile)
add_subdirectory(cli)
add_subdirectory(machines)
if(EDGEFUSE_PYTHON)
  add_subdirectory(python)
endif()
