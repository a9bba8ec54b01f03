edgefuse_library(
  sampling
  clusters.cpp
  graph_batcher.cpp
  in_edges.cpp
  link_negatives.cpp
  links.cpp
  negative_sampler.cpp
  neighbor_loader.cpp
  neighbor_sampler.cpp
  numbering.cpp
  sides.cpp
  subgraph.cpp
  walks.cpp
  neighbors/cpu.cpp
  neighbors/neighbor_feed.cpp
  neighbors/neighborhoods.cpp
  neighbors/sorted_edges.cpp)
target_link_libraries(edgefuse_sampling PUBLIC edgefuse::datasets Threads::Threads)

if(EDGEFUSE_HAS_CUDA)
  target_sources(edgefuse_sampling PRIVATE neighbors/gpu.cu)
  target_compile_options(edgefuse_sampling PRIVATE
                         $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20 --extended-lambda>)
  target_link_libraries(edgefuse_sampling PRIVATE CUDA::cudart_static)
else()
  target_sources(edgefuse_sampling PRIVATE neighbors/no_gpu.cpp)
endif()

find_path(METIS_INCLUDE_DIR metis.h)
find_library(METIS_LIBRARY metis)
if(METIS_INCLUDE_DIR AND METIS_LIBRARY)
  target_sources(edgefuse_sampling PRIVATE metis.cpp)
  target_include_directories(edgefuse_sampling SYSTEM PRIVATE ${METIS_INCLUDE_DIR})
  target_link_libraries(edgefuse_sampling PRIVATE ${METIS_LIBRARY})
else()
  message(STATUS "edgefuse: without METIS, this build cannot partition graphs")
  target_sources(edgefuse_sampling PRIVATE no_metis.cpp)
endif()
