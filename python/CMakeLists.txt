find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS binding/*.cpp)
add_custom_target(edgefuse_wheel)

# The module edgefuse.FLAVOUR._native, of the binding and ARGN.
function(edgefuse_python_module flavour)
  set(target edgefuse_python_${flavour})
  nanobind_add_module(${target} STABLE_ABI NB_SUPPRESS_WARNINGS ${sources} ${ARGN})
  edgefuse_configure(${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY edgefuse/${flavour}
                                             INSTALL_RPATH_USE_LINK_PATH ON)
  target_compile_definitions(${target} PRIVATE EDGEFUSE_VERSION="${PROJECT_VERSION}")
  target_link_libraries(${target} PRIVATE edgefuse::compile fmt::fmt)
  target_link_options(${target} PRIVATE LINKER:--as-needed,--exclude-libs,ALL)
  add_dependencies(edgefuse_wheel ${target})
  install(TARGETS ${target} DESTINATION edgefuse/${flavour} COMPONENT python EXCLUDE_FROM_ALL)
endfunction()

if(EDGEFUSE_HAS_CUDA)
  edgefuse_python_module(cuda${CUDAToolkit_VERSION_MAJOR})
  # Given these, the linker takes none of the GPU's code, so this one loads where there is no CUDA.
  set(stand_ins ../core/cuda/absent.cpp ../compile/no_cuda.cpp)
  set_source_files_properties(${stand_ins} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()
edgefuse_python_module(cpu ${stand_ins})

if(SKBUILD AND EDGEFUSE_TRAINING)
  add_dependencies(edgefuse_wheel edgefuse)
  # Unlike RUNPATH, the older RPATH also serves the dependencies' own dependencies.
  target_link_options(edgefuse PRIVATE LINKER:--disable-new-dtags)
  set_target_properties(edgefuse PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON INSTALL_RPATH
                        "$ORIGIN/lib;$ORIGIN/../nvidia/cu${CUDAToolkit_VERSION_MAJOR}/lib")
  install(TARGETS edgefuse DESTINATION edgefuse_program COMPONENT python)
  install(CODE "set(program $<TARGET_FILE:edgefuse>)\nset(machines_own [[${EDGEFUSE_MACHINES_OWN}]])" COMPONENT python)
  install(SCRIPT bundle.cmake COMPONENT python)
endif()

# With these links, the build folder's python/ can go on PYTHONPATH.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} edgefuse/*.py edgefuse/lowering)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/edgefuse)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module} SYMBOLIC)
endforeach()
