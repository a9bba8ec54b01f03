edgefuse_library(layers)
target_link_libraries(edgefuse_layers PUBLIC edgefuse::core)
