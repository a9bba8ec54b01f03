add_library(edgefuse_parser_targets STATIC targets.cpp)
edgefuse_configure(edgefuse_parser_targets)
target_link_libraries(edgefuse_parser_targets PUBLIC edgefuse::datasets edgefuse_test_support)

edgefuse_tests(parsers LINK edgefuse_parser_targets)
target_compile_definitions(parsers_tests PRIVATE CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/corpus")

if(EDGEFUSE_FUZZERS)
  foreach(library edgefuse_core edgefuse_datasets)
    target_compile_options(${library} PRIVATE -fsanitize=fuzzer-no-link)
    # Clang refuses a header that was precompiled without that.
    set_target_properties(${library} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
  endforeach()
  add_executable(fuzz_parser fuzz_parser.cpp)
  edgefuse_configure(fuzz_parser)
  target_link_libraries(fuzz_parser PRIVATE edgefuse_parser_targets -fsanitize=fuzzer)
endif()
