edgefuse_tests(
  profile
  SOURCES compare_test.cpp exports_test.cpp profiler_test.cpp suite_test.cpp workloads_test.cpp
  LINK edgefuse::edgefuse nlohmann_json::nlohmann_json)
target_compile_definitions(profile_tests
                           PRIVATE EDGEFUSE_WORKLOADS="${PROJECT_SOURCE_DIR}/benchmarks/workloads.json")
