edgefuse_tests(
  cli SOURCES cli_test.cpp large_graphs_test.cpp own_data_test.cpp profiling_test.cpp program.cpp
  LINK edgefuse::train edgefuse_test_fixtures)
add_dependencies(cli_tests edgefuse)
get_target_property(mpirun edgefuse_train MPIRUN)
target_compile_definitions(cli_tests PRIVATE EDGEFUSE_PROGRAM="$<TARGET_FILE:edgefuse>"
                                             EDGEFUSE_MPIRUN="$<$<BOOL:${mpirun}>:${mpirun}>")
