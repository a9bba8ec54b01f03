edgefuse_tests(
  profile
  SOURCES compare_test.cpp exports_test.cpp profiler_test.cpp suite_test.cpp
  LINK edgefuse::edgefuse nlohmann_json::nlohmann_json)
