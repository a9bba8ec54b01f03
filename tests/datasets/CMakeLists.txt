find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

edgefuse_tests(
  datasets
  SOURCES csv_columns_test.cpp
          csv_dialects_test.cpp
          download_test.cpp
          generate_test.cpp
          layouts_test.cpp
          loopback_server.cpp
          nearby_test.cpp
          npz_test.cpp
          pickle_test.cpp
          planetoid_test.cpp
          published_data_test.cpp
          sandbox.cpp
          shortage_test.cpp
          transforms_test.cpp
  LINK edgefuse::datasets edgefuse::libzip Threads::Threads ZLIB::ZLIB)
target_compile_definitions(datasets_tests PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
