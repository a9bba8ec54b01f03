add_library(edgefuse_cuda_on_host STATIC cuda_on_host.cpp)
edgefuse_configure(edgefuse_cuda_on_host)
target_link_libraries(edgefuse_cuda_on_host PUBLIC edgefuse::compile edgefuse_test_support)
# Unlike other test code, its scheduler runs millions of times. A fortified longjmp refuses to change stacks.
set_source_files_properties(cuda_on_host.cpp PROPERTIES COMPILE_OPTIONS "-O2;-Wp,-U_FORTIFY_SOURCE")
edgefuse_embed(edgefuse_cuda_on_host cuda_shim kCudaShim ${CMAKE_CURRENT_SOURCE_DIR}/cuda_shim.h)

edgefuse_tests(compile EXCEPT nvrtc_test.cpp LINK edgefuse_cuda_on_host)
if(EDGEFUSE_HAS_CUDA)
  target_sources(compile_tests PRIVATE nvrtc_test.cpp own_kernel.cu)
  target_compile_definitions(compile_tests PRIVATE EDGEFUSE_TEST_CUDA)
endif()
