find_package(CLI11 2.1 REQUIRED)

add_executable(
  edgefuse
  arguments.cpp
  bench.cpp
  data.cpp
  data_flag_groups.cpp
  data_flags.cpp
  demo.cpp
  explain.cpp
  flag_groups.cpp
  flags.cpp
  main.cpp
  outputs.cpp
  predict.cpp
  profile.cpp
  progress.cpp
  signals.cpp
  train.cpp
  train_report.cpp
  trained_model.cpp
  verify.cpp)
edgefuse_configure(edgefuse)
edgefuse_precompile(edgefuse)
target_compile_definitions(edgefuse PRIVATE EDGEFUSE_VERSION="${PROJECT_VERSION}")
# Nothing here is hot, and optimising CLI11 would double the time that this folder takes to build.
target_compile_options(edgefuse PRIVATE -O0)
target_link_libraries(edgefuse PRIVATE edgefuse::edgefuse CLI11::CLI11 fmt::fmt)
if(NOT EDGEFUSE_SANITIZE) # A sanitizer brings its own operator new.
  target_sources(edgefuse PRIVATE host_shortage.cpp)
  set_source_files_properties(host_shortage.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
endif()
