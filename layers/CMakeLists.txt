edgefuse_library(
  layers
  activations.cpp
  appnp.cpp
  attention_conv.cpp
  cheb_conv.cpp
  checks.cpp
  conv.cpp
  edge_conv.cpp
  edge_dropout.cpp
  embedding.cpp
  functional.cpp
  gat_conv.cpp
  gated_graph_conv.cpp
  gatv2_conv.cpp
  gcn2_conv.cpp
  gcn_conv.cpp
  gin_conv.cpp
  gine_conv.cpp
  gps_conv.cpp
  graph_conv.cpp
  infer_model.cpp
  jumping_knowledge.cpp
  layer_options.cpp
  linear.cpp
  loss.cpp
  mesh_graph_block.cpp
  mlp.cpp
  model_settings.cpp
  models.cpp
  multihead_attention.cpp
  nn_conv.cpp
  node_features.cpp
  norms.cpp
  pna_conv.cpp
  pooling.cpp
  recurrent.cpp
  res_gated_graph_conv.cpp
  rgcn_conv.cpp
  sage_conv.cpp
  sample.cpp
  self_loops.cpp
  sg_conv.cpp
  tensor_names.cpp
  transformer_conv.cpp
  unseen_options.cpp
  weights.cpp)
target_link_libraries(edgefuse_layers PUBLIC edgefuse::core)

# g++ 12 warns wrongly of a one-character literal assigned to a string (GCC bug 105329). A unity
# build does not, and options of its own would take the file out of the unit.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13 AND NOT CMAKE_UNITY_BUILD)
  set_property(SOURCE model_settings.cpp PROPERTY COMPILE_OPTIONS -Wno-restrict -Wno-stringop-overflow)
endif()
