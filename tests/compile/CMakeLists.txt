edgefuse_tests(compile SOURCES agreement_test.cpp cuda_on_host.cpp LINK edgefuse::compile)
edgefuse_embed(compile_tests cuda_shim kCudaShim ${CMAKE_CURRENT_SOURCE_DIR}/cuda_shim.h)
