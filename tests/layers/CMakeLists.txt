edgefuse_tests(layers SOURCES cases.cpp typed_cases.cpp LINK edgefuse::serving edgefuse_test_fixtures)
