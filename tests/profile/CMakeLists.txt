edgefuse_tests(profile LINK edgefuse::edgefuse nlohmann_json::nlohmann_json)
target_compile_definitions(profile_tests
                           PRIVATE EDGEFUSE_WORKLOADS="${PROJECT_SOURCE_DIR}/benchmarks/workloads.json")
