edgefuse_library(
  compile
  assemble.cpp
  compile.cpp
  custom_ops.cpp
  generate_kernels.cpp
  options.cpp
  pack.cpp
  pipeline.cpp
  plan_memory.cpp
  predictor.cpp
  target.cpp
  emit/cpp.cpp
  emit/cpp_printer.cpp
  emit/cuda.cpp
  emit/cuda_printer.cpp
  emit/expressions.cpp
  emit/printer.cpp
  fuse/anchors.cpp
  fuse/frames.cpp
  fuse/group.cpp
  fuse/launches.cpp
  inspect/dump.cpp
  inspect/explain.cpp
  inspect/print.cpp
  ir/builder.cpp
  ir/dataflow.cpp
  jit/cpu_target.cpp
  jit/host_compiler.cpp
  jit/kernel_cache.cpp
  jit/shipped_kernels.cpp
  loop/body_builder.cpp
  loop/cuda_schedule.cpp
  loop/edge_sums.cpp
  loop/knobs.cpp
  loop/loop_ir.cpp
  loop/lower.cpp
  loop/nest.cpp
  loop/plan_walks.cpp
  loop/presort.cpp
  loop/skip_dropped.cpp
  passes/attach_inverses.cpp
  passes/decompose.cpp
  passes/differentiate.cpp
  passes/fold_constants.cpp
  passes/fold_projections.cpp
  passes/merge_products.cpp
  passes/narrow_sums.cpp
  passes/own_outputs.cpp
  passes/products.cpp
  passes/prune_rows.cpp
  passes/reorder.cpp
  passes/row_sets.cpp
  passes/simplify.cpp
  passes/sparse_features.cpp
  passes/split_backward.cpp
  passes/split_row_reductions.cpp
  passes/store_as_bf16.cpp
  passes/stored_results.cpp
  run/compilation.cpp
  run/context.cpp
  run/padding.cpp
  run/pending_backward.cpp
  run/program_runner.cpp
  run/replay_runner.cpp
  run/step_label.cpp
  run/variations.cpp
  serve/bucket.cpp
  serve/check_request.cpp
  serve/launcher.cpp
  serve/request_graphs.cpp
  serve/request_runner.cpp
  serve/served_model.cpp
  serve/upload.cpp
  trace/function_tracer.cpp
  trace/signature.cpp
  trace/stand_ins.cpp
  trace/trace.cpp
  trace/traced_gradients.cpp
  tune/autotune.cpp
  tune/time_step.cpp)
target_link_libraries(edgefuse_compile PUBLIC edgefuse::core PRIVATE OpenMP::OpenMP_CXX
                      ${CMAKE_DL_LIBS})
set_source_files_properties(jit/host_compiler.cpp PROPERTIES COMPILE_DEFINITIONS
                            EDGEFUSE_BUILD_COMPILER="${CMAKE_CXX_COMPILER}")
edgefuse_embed(edgefuse_compile scalar_math kScalarMath ${PROJECT_SOURCE_DIR}/core/scalar_math.h)
edgefuse_embed(edgefuse_compile cpp_support kCppSupport ${CMAKE_CURRENT_SOURCE_DIR}/emit/cpp_support.h)
edgefuse_embed(edgefuse_compile cuda_support kCudaSupport
               ${CMAKE_CURRENT_SOURCE_DIR}/emit/cuda_support.cuh)

if(EDGEFUSE_HAS_CUDA)
  target_sources(edgefuse_compile PRIVATE jit/cuda_target.cpp jit/nvrtc.cpp run/capture.cpp
                 serve/gpu_queue.cpp)
  target_link_libraries(edgefuse_compile PRIVATE CUDA::cudart_static CUDA::nvrtc)
else()
  target_sources(edgefuse_compile PRIVATE no_cuda.cpp)
endif()
