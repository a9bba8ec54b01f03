edgefuse_library(
  train
  adam.cpp
  checkpoint.cpp
  dataset_function.cpp
  early_stopping.cpp
  fit.cpp
  history.cpp
  metrics.cpp
  objective.cpp
  optimizer.cpp
  recipe.cpp
  resume.cpp
  schedule.cpp
  sgd.cpp
  snapshot.cpp
  timing.cpp)
target_link_libraries(edgefuse_train PUBLIC edgefuse::layers edgefuse::compile edgefuse::datasets)
