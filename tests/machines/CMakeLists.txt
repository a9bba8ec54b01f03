edgefuse_tests(machines EXCEPT mock_gpu_test.cpp LINK edgefuse::compile)
target_compile_definitions(machines_tests PRIVATE EDGEFUSE_CMAKE="${CMAKE_COMMAND}"
                                                  EDGEFUSE_CMAKE_FILES="${PROJECT_SOURCE_DIR}/cmake")
if(EDGEFUSE_HAS_CUDA)
  target_sources(machines_tests PRIVATE mock_gpu_test.cpp)
  target_link_libraries(machines_tests PRIVATE CUDA::cudart_static)
  # The mock's functions come first, and so take the place of the runtime's.
  target_link_options(machines_tests PRIVATE LINKER:--allow-multiple-definition)
endif()
