find_package(Python REQUIRED COMPONENTS Interpreter)
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  add_test(NAME Python.${name} COMMAND Python::Interpreter -m pytest -q ${file})
  # Their cost makes CTest start them first.
  set_tests_properties(Python.${name} PROPERTIES COST 60 ENVIRONMENT
    "EDGEFUSE_OFFLINE=1;EDGEFUSE_CACHE=${PROJECT_BINARY_DIR}/test-cache;PYTHONPATH=${PROJECT_BINARY_DIR}/python")
endforeach()
