edgefuse_library(
  layers
  activations.cpp
  attention_conv.cpp
  checks.cpp
  gat_conv.cpp
  gatv2_conv.cpp
  gcn_conv.cpp
  linear.cpp
  loss.cpp
  models.cpp
  node_features.cpp
  sage_conv.cpp
  self_loops.cpp
  transformer_conv.cpp)
target_link_libraries(edgefuse_layers PUBLIC edgefuse::core)
