edgefuse_tests(
  fuzz
  SOURCES fuzz_test.cpp generate.cpp judge.cpp ops.cpp program.cpp run.cpp self_test.cpp shrink.cpp
          topology.cpp type.cpp
  LINK edgefuse_cuda_on_host)
