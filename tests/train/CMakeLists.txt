edgefuse_tests(
  train
  SOURCES compiled_training_test.cpp dynamic_graphs_test.cpp fit_test.cpp graphs_and_links_test.cpp
          long_runs_test.cpp optimizers_test.cpp own_programs_test.cpp sampled_test.cpp
          tasks_test.cpp
  LINK edgefuse::edgefuse edgefuse_test_fixtures)
# For my_conv.h, the custom layer of the examples.
target_include_directories(train_tests PRIVATE ${PROJECT_SOURCE_DIR}/examples)
