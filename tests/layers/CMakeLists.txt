edgefuse_tests(
  layers
  SOURCES blocks_test.cpp cases.cpp edge_cases_test.cpp memory_test.cpp modules_test.cpp pyg_test.cpp
          self_loops_test.cpp weights_test.cpp
  LINK edgefuse::serving edgefuse_test_fixtures)
