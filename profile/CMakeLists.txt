edgefuse_library(profile agreement.cpp bench.cpp bench_model.cpp compare.cpp probe.cpp workloads.cpp)
target_link_libraries(edgefuse_profile PUBLIC edgefuse::train)
