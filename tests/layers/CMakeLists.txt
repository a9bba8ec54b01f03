edgefuse_tests(
  layers
  SOURCES activations_test.cpp attention_masks_test.cpp batches_test.cpp cases.cpp edge_cases_test.cpp
          edge_types_test.cpp memory_test.cpp pyg_test.cpp random_draws_test.cpp refusals_test.cpp
          self_loops_test.cpp weights_test.cpp
  LINK edgefuse::serving edgefuse_test_fixtures)
