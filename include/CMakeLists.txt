# edgefuse::serving and edgefuse::edgefuse each stand for several libraries, behind one header.
add_library(edgefuse_serving INTERFACE)
add_library(edgefuse::serving ALIAS edgefuse_serving)
target_include_directories(edgefuse_serving INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(edgefuse_serving INTERFACE edgefuse::core edgefuse::layers edgefuse::compile)

if(EDGEFUSE_TRAINING)
  add_library(edgefuse_all INTERFACE)
  add_library(edgefuse::edgefuse ALIAS edgefuse_all)
  target_link_libraries(edgefuse_all INTERFACE edgefuse::serving edgefuse::datasets edgefuse::sampling
                                               edgefuse::train edgefuse::profile edgefuse::bench)
endif()
