edgefuse_tests(fuzz SOURCES generate.cpp judge.cpp ops.cpp program.cpp run.cpp shrink.cpp topology.cpp type.cpp
               LINK edgefuse_cuda_on_host)
