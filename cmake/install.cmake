# What is installed are shared libraries, so that a user needs none of our dependencies' headers.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(bundled ${CMAKE_INSTALL_LIBDIR}/edgefuse)

# Installs `target` into `folder`, from where it finds what an archive bundles.
function(edgefuse_install target folder)
  file(RELATIVE_PATH libraries /${folder} /${CMAKE_INSTALL_LIBDIR})
  set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON INSTALL_RPATH
                                             "$ORIGIN/${libraries};$ORIGIN/${libraries}/edgefuse")
  # Else CMake pads the built file's path with empty entries, which stand for the working folder.
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  # Unlike RUNPATH, the older RPATH also serves the dependencies' own dependencies.
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  install(TARGETS ${target} RUNTIME_DEPENDENCY_SET dependencies DESTINATION ${folder})
endfunction()

# libNAME.so, with all of the folders' libraries in PARTS. What BASE holds is left to that. It
# exports its public API, and in a private version only what the folders in SERVES call.
function(edgefuse_shared_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "BASE" "PARTS;SERVES")
  set(target ${name}_shared)
  list(TRANSFORM arg_PARTS PREPEND edgefuse_ OUTPUT_VARIABLE parts)
  list(TRANSFORM arg_SERVES PREPEND edgefuse_ OUTPUT_VARIABLE callers)
  foreach(group parts callers)
    list(TRANSFORM ${group} REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE ${group}_files)
  endforeach()
  set(script ${PROJECT_BINARY_DIR}/${name}.exports)
  add_custom_command(
    OUTPUT ${script} DEPENDS ${parts} ${callers} cmake/exports.cmake VERBATIM
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DPARTS=${parts_files}" "-DCALLERS=${callers_files}"
            -DOUTPUT=${script} -P ${PROJECT_SOURCE_DIR}/cmake/exports.cmake)
  add_library(${target} SHARED ${PROJECT_BINARY_DIR}/empty.cpp ${script})
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${script})
  # Until 1.0, each minor version has a binary interface of its own.
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} VERSION ${PROJECT_VERSION} SOVERSION
                        ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  target_link_libraries(${target} PRIVATE -Wl,--whole-archive ${parts} -Wl,--no-whole-archive ${arg_BASE})
  target_link_options(${target} PRIVATE LINKER:--as-needed,--version-script=${script})
  edgefuse_install(${target} ${CMAKE_INSTALL_LIBDIR})
endfunction()

# Installs a header, and all of ours that it includes.
function(edgefuse_install_header header)
  get_property(done GLOBAL PROPERTY edgefuse_headers)
  if(header IN_LIST done)
    return()
  endif()
  set_property(GLOBAL APPEND PROPERTY edgefuse_headers ${header})
  get_filename_component(folder ${header} DIRECTORY)
  set(file ${PROJECT_SOURCE_DIR}/${header})
  if(NOT folder)
    set(file ${PROJECT_SOURCE_DIR}/include/edgefuse/${header})
  endif()
  install(FILES ${file} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/edgefuse/${folder})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(STRINGS ${file} included REGEX "^#include <edgefuse/")
  list(TRANSFORM included REPLACE ".*<edgefuse/(.*)>.*" "\\1")
  foreach(other IN LISTS included)
    edgefuse_install_header(${other})
  endforeach()
endfunction()

if(EDGEFUSE_TRAINING)
  set(training bench profile train sampling datasets)
endif()
edgefuse_shared_library(edgefuse_serving PARTS compile layers core SERVES ${training})
edgefuse_install_header(serving.h)
if(EDGEFUSE_TRAINING)
  edgefuse_shared_library(edgefuse BASE edgefuse_serving_shared PARTS ${training})
  edgefuse_install_header(edgefuse.h)
  edgefuse_install(edgefuse ${CMAKE_INSTALL_BINDIR})
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/edgefuse)
configure_package_config_file(cmake/edgefuseConfig.cmake.in package/edgefuseConfig.cmake
                              INSTALL_DESTINATION ${package_folder}
                              PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(package/edgefuseConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_folder})

# Only the archive gets these.
install(RUNTIME_DEPENDENCY_SET dependencies DESTINATION ${bundled} COMPONENT bundled EXCLUDE_FROM_ALL
        PRE_EXCLUDE_REGEXES ${EDGEFUSE_MACHINES_OWN} ^libedgefuse)
set(flavour cpu)
if(EDGEFUSE_HAS_CUDA)
  set(flavour cuda${CUDAToolkit_VERSION_MAJOR})
endif()
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME edgefuse-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR}-${flavour})
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};edgefuse;ALL;/"
                                 "${PROJECT_BINARY_DIR};edgefuse;bundled;/")
if(PROJECT_IS_TOP_LEVEL)
  include(CPack)
endif()
