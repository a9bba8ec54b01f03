find_package(Threads REQUIRED)

edgefuse_tests(
  datasets
  SOURCES download_test.cpp
          generate_test.cpp
          loopback_server.cpp
          npz_test.cpp
          pickle_test.cpp
          planetoid_test.cpp
          published_data_test.cpp
          sandbox.cpp
          transforms_test.cpp
  LINK edgefuse::datasets edgefuse::libzip Threads::Threads)
target_compile_definitions(datasets_tests PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
