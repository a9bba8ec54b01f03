edgefuse_tests(core)
