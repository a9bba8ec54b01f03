edgefuse_tests(core SOURCES autograd_test.cpp graph_test.cpp module_test.cpp parallel_test.cpp
               primitives_test.cpp random_test.cpp tensor_test.cpp)
