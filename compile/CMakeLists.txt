set(hot "dispatch|run|serve")
if(EDGEFUSE_SANITIZE)
  string(APPEND hot "|analysis|emit|fuse|ir|loop") # The tests spend much of their time there.
endif()
edgefuse_library(compile HOT ${hot} EXCEPT no_cuda jit/cuda_target jit/nvrtc run/capture serve/gpu_queue)
target_link_libraries(edgefuse_compile PUBLIC edgefuse::core PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(edgefuse_compile PRIVATE EDGEFUSE_BUILD_COMPILER="${CMAKE_CXX_COMPILER}")
edgefuse_embed(edgefuse_compile scalar_math kScalarMath ${PROJECT_SOURCE_DIR}/core/kernels/scalar_math.h)
edgefuse_embed(edgefuse_compile cpp_support kCppSupport ${CMAKE_CURRENT_SOURCE_DIR}/emit/cpp_support.h)
edgefuse_embed(edgefuse_compile cuda_support kCudaSupport
               ${CMAKE_CURRENT_SOURCE_DIR}/emit/cuda_support.cuh)

edgefuse_embed(edgefuse_compile cpp_tile_support kCppTileSupport ${CMAKE_CURRENT_SOURCE_DIR}/emit/cpp_tile_support.h)
edgefuse_embed(edgefuse_compile cuda_mma_support kCudaMmaSupport
               ${CMAKE_CURRENT_SOURCE_DIR}/emit/cuda_mma_support.cuh)
edgefuse_embed(edgefuse_compile cuda_tile_support kCudaTileSupport
               ${CMAKE_CURRENT_SOURCE_DIR}/emit/cuda_tile_support.cuh)
if(EDGEFUSE_HAS_CUDA)
  edgefuse_batch(edgefuse_compile cuda OFF jit/cuda_target.cpp jit/nvrtc.cpp run/capture.cpp
                 serve/gpu_queue.cpp)
  target_link_libraries(edgefuse_compile PRIVATE CUDA::cudart_static CUDA::nvrtc)
else()
  edgefuse_sources(edgefuse_compile no_cuda.cpp)
endif()
