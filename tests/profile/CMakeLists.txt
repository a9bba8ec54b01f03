edgefuse_tests(profile SOURCES compare_test.cpp LINK edgefuse::edgefuse)
