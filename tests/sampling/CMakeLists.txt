edgefuse_tests(sampling SOURCES neighbors_test.cpp subgraphs_test.cpp
               LINK edgefuse::sampling edgefuse::serving)
