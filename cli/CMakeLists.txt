find_package(CLI11 2.1 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX /host_shortage)
add_executable(edgefuse ${sources})
edgefuse_configure(edgefuse)
target_include_directories(edgefuse PRIVATE .)
target_compile_definitions(edgefuse PRIVATE EDGEFUSE_VERSION="${PROJECT_VERSION}")
# Nothing here is hot, and optimising CLI11 would double the time that this folder takes to build.
target_compile_options(edgefuse PRIVATE -O0)
# Of an inline function, the linker keeps the first copy. That must not be this folder's slow one.
target_link_options(edgefuse PRIVATE
                    LINKER:--whole-archive,$<TARGET_FILE:edgefuse_core>,$<TARGET_FILE:edgefuse_compile>,--no-whole-archive)
target_link_libraries(edgefuse PRIVATE edgefuse::edgefuse CLI11::CLI11 fmt::fmt)
if(NOT EDGEFUSE_SANITIZE) # A sanitizer brings its own operator new.
  target_sources(edgefuse PRIVATE host_shortage.cpp)
  set_source_files_properties(host_shortage.cpp PROPERTIES COMPILE_OPTIONS -O2)
endif()
