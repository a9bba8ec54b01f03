find_package(Threads REQUIRED)

edgefuse_library(sampling in_edges.cpp links.cpp neighbor_loader.cpp neighbor_sampler.cpp
                 numbering.cpp subgraph.cpp walks.cpp)
target_link_libraries(edgefuse_sampling PUBLIC edgefuse::datasets Threads::Threads)
