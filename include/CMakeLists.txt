# edgefuse::edgefuse is every library, behind the one header <edgefuse/edgefuse.h>.
add_library(edgefuse_all INTERFACE)
add_library(edgefuse::edgefuse ALIAS edgefuse_all)
target_include_directories(edgefuse_all INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(
  edgefuse_all INTERFACE edgefuse::core edgefuse::layers edgefuse::compile edgefuse::datasets
                         edgefuse::train edgefuse::profile)
