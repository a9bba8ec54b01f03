edgefuse_tests(
  layers
  SOURCES edge_cases_test.cpp modules_test.cpp pyg_test.cpp self_loops_test.cpp weights_test.cpp
  LINK edgefuse::layers edgefuse::compile edgefuse_test_fixtures)
