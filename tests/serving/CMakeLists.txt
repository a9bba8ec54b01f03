edgefuse_tests(serving SOURCES count_allocations.cpp EXCEPT device_buffers_test.cpp
               LINK edgefuse::serving edgefuse_cuda_on_host)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
target_include_directories(serving_tests SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
if(EDGEFUSE_HAS_CUDA)
  target_sources(serving_tests PRIVATE device_buffers_test.cpp)
  target_link_libraries(serving_tests PRIVATE CUDA::cudart_static)
endif()
target_compile_definitions(serving_tests PRIVATE EXPORTED_GAT="${PROJECT_SOURCE_DIR}/tests/fixtures/program_1/gat.safetensors")
