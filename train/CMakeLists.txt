edgefuse_library(
  train
  adam.cpp
  dataset_function.cpp
  early_stopping.cpp
  metrics.cpp
  node_classification.cpp
  optimizer.cpp
  recipe.cpp
  sgd.cpp
  snapshot.cpp
  timing.cpp)
target_link_libraries(edgefuse_train PUBLIC edgefuse::layers edgefuse::compile edgefuse::datasets)
