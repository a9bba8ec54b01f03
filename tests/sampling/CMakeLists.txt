edgefuse_tests(sampling LINK edgefuse::sampling edgefuse::serving edgefuse_cuda_on_host)
target_compile_definitions(
  sampling_tests PRIVATE EDGEFUSE_TEST_METIS=$<AND:$<BOOL:${METIS_INCLUDE_DIR}>,$<BOOL:${METIS_LIBRARY}>>)
