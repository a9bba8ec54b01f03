edgefuse_tests(
  compile
  SOURCES aggregation_test.cpp agreement_test.cpp cuda_on_host.cpp kernel_cache_test.cpp
          plan_test.cpp staleness_test.cpp
  LINK edgefuse::compile)
edgefuse_embed(compile_tests cuda_shim kCudaShim ${CMAKE_CURRENT_SOURCE_DIR}/cuda_shim.h)
if(EDGEFUSE_HAS_CUDA)
  target_sources(compile_tests PRIVATE nvrtc_test.cpp)
endif()
