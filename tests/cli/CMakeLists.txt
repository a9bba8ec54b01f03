find_package(ZLIB REQUIRED)

edgefuse_tests(cli SOURCES program.cpp
               LINK edgefuse::train edgefuse::libzip edgefuse_test_fixtures ZLIB::ZLIB)
add_dependencies(cli_tests edgefuse)
target_compile_definitions(cli_tests PRIVATE EDGEFUSE_PROGRAM="$<TARGET_FILE:edgefuse>"
                                             EDGEFUSE_TEST_MPI=$<TARGET_EXISTS:MPI::MPI_CXX>)
