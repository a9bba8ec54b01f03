edgefuse_library(profile bench.cpp workloads.cpp)
target_link_libraries(edgefuse_profile PUBLIC edgefuse::train)
