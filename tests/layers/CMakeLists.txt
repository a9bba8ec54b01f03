edgefuse_tests(layers SOURCES cases.cpp LINK edgefuse::serving edgefuse_test_fixtures)
