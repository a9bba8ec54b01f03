add_library(edgefuse_benchmark_support STATIC support.cpp)
edgefuse_configure(edgefuse_benchmark_support)
target_link_libraries(edgefuse_benchmark_support PUBLIC edgefuse::edgefuse fmt::fmt)

foreach(name convolutions dynamics layer_overhead locality loss_parity profiler_cost sampled_epoch scaling steps
                     typed_step varying_graphs)
  add_executable(${name} ${name}.cpp)
  edgefuse_cold_program(${name})
  target_link_libraries(${name} PRIVATE edgefuse_benchmark_support)
endforeach()
target_sources(steps PRIVATE step_models.cpp)
foreach(name dynamics layer_overhead)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/examples)
endforeach()

# The others judge times, which a busy machine would fail.
if(EDGEFUSE_TESTS)
  add_test(NAME Benchmark.loss_parity COMMAND loss_parity cora-gcn)
  set_tests_properties(
    Benchmark.loss_parity
    PROPERTIES ENVIRONMENT "EDGEFUSE_OFFLINE=1;EDGEFUSE_CACHE=${PROJECT_BINARY_DIR}/test-cache")
endif()
