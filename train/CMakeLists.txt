edgefuse_library(
  train
  adam.cpp
  batches.cpp
  by_layer.cpp
  checkpoint.cpp
  checkpoint_writer.cpp
  dataset_function.cpp
  early_stopping.cpp
  epoch_selector.cpp
  epochs.cpp
  fit.cpp
  format_1.cpp
  graph_epochs.cpp
  history.cpp
  job.cpp
  labels.cpp
  link_epochs.cpp
  metrics.cpp
  model_metadata.cpp
  objective.cpp
  optimizer.cpp
  recipe.cpp
  resume.cpp
  run_settings.cpp
  sampled_epochs.cpp
  schedule.cpp
  sgd.cpp
  snapshot.cpp
  team.cpp
  timing.cpp
  unlisted_tensors.cpp
  whole_graph_epochs.cpp)
target_link_libraries(edgefuse_train PUBLIC edgefuse::layers edgefuse::compile edgefuse::sampling
                                     PRIVATE nlohmann_json::nlohmann_json)

if(TARGET MPI::MPI_CXX)
  target_sources(edgefuse_train PRIVATE job/mpi.cpp)
  target_link_libraries(edgefuse_train PRIVATE MPI::MPI_CXX)
else()
  message(STATUS "edgefuse: without Open MPI, this build cannot run under mpirun")
  target_sources(edgefuse_train PRIVATE job/no_mpi.cpp)
endif()

if(EDGEFUSE_HAS_CUDA)
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
endif()
if(EDGEFUSE_HAS_CUDA AND NCCL_INCLUDE_DIR)
  target_sources(edgefuse_train PRIVATE job/nccl.cpp)
  target_include_directories(edgefuse_train SYSTEM PRIVATE ${NCCL_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(edgefuse_train PRIVATE ${CMAKE_DL_LIBS})
else()
  target_sources(edgefuse_train PRIVATE job/no_nccl.cpp)
endif()
