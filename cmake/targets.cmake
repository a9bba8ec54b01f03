# The language level and warnings of all our own code.
function(edgefuse_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON)
  # Designated initialisers leave fields at their defaults on purpose.
  set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
  if(CMAKE_UNITY_BUILD)
    # g++ takes the sources that a batch includes for headers.
    list(APPEND warnings $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
    set_target_properties(${target} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  endif()
  if(EDGEFUSE_WERROR)
    list(APPEND warnings -Werror)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")
  if(EDGEFUSE_SANITIZE)
    set(checks -fsanitize=${EDGEFUSE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${checks}>")
    target_compile_definitions(${target} PRIVATE EDGEFUSE_SANITIZED)
    target_link_options(${target} PRIVATE ${checks})
  endif()
endfunction()

# Parsing these takes half of the time to compile a typical source.
function(edgefuse_precompile target)
  foreach(header algorithm filesystem functional map memory optional set string vector fmt/format.h ${ARGN})
    target_precompile_headers(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
  endforeach()
endfunction()

# Code that runs once for a model or a file, and not for each element, builds much sooner so.
set(cold_level -O1)
if(EDGEFUSE_SANITIZE)
  set(cold_level -O0)
endif()
set(EDGEFUSE_COLD $<$<CONFIG:Release,RelWithDebInfo>:${cold_level}>)

# The one precompiled header of the libraries. It serves only code that is optimised alike.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(edgefuse_precompiled OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
edgefuse_configure(edgefuse_precompiled)
edgefuse_precompile(edgefuse_precompiled chrono mutex span unordered_map fmt/ranges.h)
target_compile_options(edgefuse_precompiled PRIVATE ${EDGEFUSE_COLD})
target_link_libraries(edgefuse_precompiled PRIVATE fmt::fmt)

# For a program that only calls the libraries.
function(edgefuse_cold_program target)
  edgefuse_configure(${target})
  # The precompiled header was made for a library, and g++ refuses it under a program's -fPIE.
  target_compile_options(${target} PRIVATE ${EDGEFUSE_COLD} -fPIC)
  target_link_libraries(${target} PRIVATE fmt::fmt)
  target_precompile_headers(${target} REUSE_FROM edgefuse_precompiled)
endfunction()

# Adds ARGN to `target`, as cold code unless `is_hot`. A unity build compiles them as one batch.
# CMake's own batches cannot differ in their options.
function(edgefuse_batch target batch is_hot)
  set(sources ${ARGN})
  if(CMAKE_UNITY_BUILD)
    list(TRANSFORM sources REPLACE "(.+)" "#include \"${CMAKE_CURRENT_SOURCE_DIR}/\\1\"\n")
    list(JOIN sources "" text)
    set(sources ${CMAKE_CURRENT_BINARY_DIR}/Unity/${batch}.cpp)
    file(CONFIGURE OUTPUT ${sources} CONTENT "${text}" @ONLY)
  endif()
  target_sources(${target} PRIVATE ${sources})
  if(is_hot)
    set_source_files_properties(${sources} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
  else()
    set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS ${EDGEFUSE_COLD})
  endif()
endfunction()

# Deals ARGN out into even batches. Larger ones would build sooner at first, and later after an edit.
function(edgefuse_batches target is_hot)
  list(LENGTH ARGN count)
  math(EXPR batches "(${count} + 19) / 20")
  foreach(batch RANGE ${batches})
    if(batch GREATER 0)
      math(EXPR first "${count} * (${batch} - 1) / ${batches}")
      math(EXPR length "${count} * ${batch} / ${batches} - ${first}")
      list(SUBLIST ARGN ${first} ${length} sources)
      list(GET sources 0 name)
      string(MAKE_C_IDENTIFIER "from_${name}" name)
      edgefuse_batch(${target} ${name} ${is_hot} ${sources})
    endif()
  endforeach()
endfunction()

# Adds sources that only some builds have, or that need options of their own, each by itself.
function(edgefuse_sources target)
  target_sources(${target} PRIVATE ${ARGN})
  set_source_files_properties(${ARGN} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
endfunction()

# Makes the current folder the library edgefuse::NAME, whose headers are <edgefuse/NAME/...>.
# Each folder has an include root of its own, so it can include only the folders that it links.
# It takes every .cpp file but those that match a pattern of EXCEPT. HOT is a pattern of the
# subfolders that are fully optimised, in which the folder itself is the empty name.
function(edgefuse_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HOT" "EXCEPT")
  if(NOT DEFINED arg_HOT)
    set(arg_HOT none)
  endif()
  set(target edgefuse_${name})
  add_library(${target} STATIC)
  add_library(edgefuse::${name} ALIAS ${target})
  edgefuse_configure(${target})
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
  target_precompile_headers(${target} REUSE_FROM edgefuse_precompiled)
  target_link_libraries(${target} PRIVATE fmt::fmt)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  foreach(pattern IN LISTS arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "^${pattern}")
  endforeach()
  foreach(is_hot ON OFF)
    set(batch "")
    foreach(source IN LISTS sources)
      get_filename_component(folder /${source} DIRECTORY)
      if(folder MATCHES "^/(${arg_HOT})$")
        set(source_is_hot ON)
      else()
        set(source_is_hot OFF)
      endif()
      if(source_is_hot STREQUAL is_hot)
        list(APPEND batch ${source})
      endif()
    endforeach()
    edgefuse_batches(${target} ${is_hot} ${batch})
  endforeach()

  set(root ${CMAKE_CURRENT_BINARY_DIR}/include)
  file(MAKE_DIRECTORY ${root}/edgefuse)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/edgefuse/${name} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${root})
endfunction()

# Gives `target` the header <embedded/NAME.h>, which defines `variable` as the text of `file`.
function(edgefuse_embed target name variable file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/generated/embedded/${name}.h @ONLY CONTENT
       "#pragma once\ninline constexpr const char* @variable@ = R\"embedded(@text@)embedded\";\n")
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()
