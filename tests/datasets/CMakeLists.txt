find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

edgefuse_tests(datasets SOURCES loopback_server.cpp sandbox.cpp
               LINK edgefuse::datasets edgefuse::libzip Threads::Threads ZLIB::ZLIB)
target_compile_definitions(datasets_tests PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
