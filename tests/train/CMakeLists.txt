edgefuse_tests(train LINK edgefuse::edgefuse edgefuse_test_fixtures edgefuse_cuda_on_host)
# For my_conv.h, the custom layer of the examples.
target_include_directories(train_tests PRIVATE ${PROJECT_SOURCE_DIR}/examples)
