find_package(Eigen3 REQUIRED NO_MODULE)

edgefuse_library(core HOT "|autograd|cpu|graph|memory|primitives|tracing" EXCEPT cuda/ cpu/backend cpu/matmul_tile)
target_link_libraries(edgefuse_core PRIVATE Threads::Threads nlohmann_json::nlohmann_json)
edgefuse_sources(edgefuse_core cpu/backend.cpp)
# The same rules as generated kernels follow: round every op, and let selections vectorise.
set_source_files_properties(cpu/backend.cpp PROPERTIES COMPILE_OPTIONS
                            "-ffp-contract=off;-fno-math-errno;-fno-trapping-math")

function(add_matmul_variant name)
  set(target edgefuse_matmul_${name})
  string(TOUPPER ${name} upper_name)
  add_library(${target} OBJECT cpu/matmul_tile.cpp)
  edgefuse_configure(${target})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
  target_link_libraries(${target} PRIVATE Eigen3::Eigen)
  # A tile's packed panels fit under this limit, so a product asks nothing of the heap.
  target_compile_definitions(${target} PRIVATE EIGEN_STACK_ALLOCATION_LIMIT=1048576)
  target_compile_definitions(${target} PRIVATE Eigen=Eigen_${name} EIGEN_DONT_PARALLELIZE
                             EDGEFUSE_MULTIPLY=multiply_${name} EDGEFUSE_${upper_name})
  # Always optimised: out-of-line copies of shared inline functions could hold AVX instructions.
  target_compile_options(${target} PRIVATE -O2 ${ARGN}
                         $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-uninitialized>)
  target_sources(edgefuse_core PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

add_matmul_variant(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_matmul_variant(avx2 -mavx2 -mfma)
  add_matmul_variant(avx512 -mavx512f -mavx512dq -mfma)
endif()

if(EDGEFUSE_HAS_CUDA)
  edgefuse_sources(edgefuse_core cuda/aggregate.cu cuda/backend.cu cuda/build_csr.cu cuda/graph_building.cu
                   cuda/grouped_matmul.cu cuda/staging.cu)
  edgefuse_batch(edgefuse_core cuda OFF cuda/matmul.cpp cuda/runtime.cpp)
  # Spelled out, since CMake knows CUDA's C++20 only from 3.25.2 on.
  target_compile_options(edgefuse_core PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20 --fmad=false>)
  target_link_libraries(edgefuse_core PRIVATE CUDA::cudart_static CUDA::cublasLt CUDA::cusparse ${CMAKE_DL_LIBS})
else()
  edgefuse_sources(edgefuse_core cuda/absent.cpp)
endif()
