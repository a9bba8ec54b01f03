find_package(Eigen3 REQUIRED NO_MODULE)

edgefuse_library(
  core
  allocator.cpp
  array_view.cpp
  autograd.cpp
  device.cpp
  edge_values.cpp
  environment.cpp
  fault.cpp
  graph.cpp
  host_memory.cpp
  layout.cpp
  loop_edit.cpp
  membership.cpp
  module.cpp
  module_outputs.cpp
  ops.cpp
  primitive.cpp
  read_settings.cpp
  recompute.cpp
  relation.cpp
  shape.cpp
  span.cpp
  storage.cpp
  symbolic_rows.cpp
  tape.cpp
  tensor.cpp
  tensor_impl.cpp
  tracer.cpp
  undo_writes.cpp
  views.cpp
  cpu/backend.cpp
  cpu/cores.cpp
  cpu/grouped_matmul.cpp
  cpu/matmul.cpp
  cpu/parallel.cpp
  cpu/worker.cpp
  io/array.cpp
  io/files.cpp
  io/json.cpp
  io/safetensors.cpp
  primitives/aggregate.cpp
  primitives/grouped_matmul.cpp
  primitives/matmul.cpp
  primitives/pointwise.cpp
  primitives/random.cpp
  primitives/reduce.cpp
  primitives/segment.cpp
  primitives/source.cpp
  primitives/strided.cpp
  primitives/transfer.cpp
  primitives/view.cpp)
target_link_libraries(edgefuse_core PRIVATE Threads::Threads nlohmann_json::nlohmann_json)
# The same rules as generated kernels follow: round every op, and let selections vectorise.
set_source_files_properties(cpu/backend.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS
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
  target_sources(edgefuse_core PRIVATE cuda/aggregate.cu cuda/backend.cu cuda/grouped_matmul.cu
                 cuda/matmul.cpp cuda/runtime.cpp cuda/sort.cu)
  # Spelled out, since CMake knows CUDA's C++20 only from 3.25.2 on.
  target_compile_options(edgefuse_core PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20 --fmad=false>)
  target_link_libraries(edgefuse_core PRIVATE CUDA::cudart_static CUDA::cublasLt CUDA::cusparse)
else()
  target_sources(edgefuse_core PRIVATE cuda/absent.cpp)
endif()
