# The program NAME, and a test that runs it with ARGN and expects output that matches `pattern`.
function(edgefuse_example name pattern)
  add_executable(${name} ${name}.cpp)
  edgefuse_cold_program(${name})
  target_link_libraries(${name} PRIVATE edgefuse::edgefuse)
  if(EDGEFUSE_TESTS)
    add_test(NAME Example.${name} COMMAND ${name} ${ARGN})
    set_tests_properties(
      Example.${name}
      PROPERTIES PASS_REGULAR_EXPRESSION "${pattern}" ENVIRONMENT
                 "EDGEFUSE_OFFLINE=1;EDGEFUSE_CACHE=${PROJECT_BINARY_DIR}/test-cache")
  endif()
endfunction()

# Guessing would get one of the generated graph's seven classes right in 14% of cases.
set(learns "test accuracy [6-9][0-9]\\.[0-9]%")
edgefuse_example(gat_planetoid "${learns}" generated 40)
edgefuse_example(build_model "${learns}" generated 40)
edgefuse_example(custom_layer "${learns}" generated 40)
edgefuse_example(eager_vs_compiled "compiled +[0-9.]+ +[0-9.]+ +[0-9.]+\n" generated 4 2 5)
edgefuse_example(profile_model "Compiled.*The bottleneck is")
edgefuse_example(serve_model "20-2000 +[0-9.]+ +[0-9.]+\n" - auto 1 20)
edgefuse_example(sampled_sage "compilations 1, ${learns}" generated 40)
edgefuse_example(gat_authors "${learns}" generated 1 60)
edgefuse_example(graph_classification "compilations 1, test accuracy 100" - 10)
edgefuse_example(link_prediction "test AUC 0\\.[7-9]" generated 30)
edgefuse_example(top_k_pooling "compilations 1, test accuracy 100")
edgefuse_example(vgae "compilations 1, AUC on a new graph 0\\.9")
edgefuse_example(run_exported "off by [0-9.]+e-0[6-9]" ${PROJECT_SOURCE_DIR}/tests/fixtures/program_1/gat.safetensors)
