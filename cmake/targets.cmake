# The language level and warnings of all our own code.
function(edgefuse_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON)
  # Designated initialisers leave fields at their defaults on purpose.
  set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
  if(CMAKE_UNITY_BUILD)
    # g++ takes the sources that a unit includes for headers.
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

# Makes the current folder the library edgefuse::NAME, whose headers are <edgefuse/NAME/...>.
# Each folder has an include root of its own, so it can include only the folders that it links.
function(edgefuse_library name)
  add_library(edgefuse_${name} STATIC ${ARGN})
  add_library(edgefuse::${name} ALIAS edgefuse_${name})
  edgefuse_configure(edgefuse_${name})
  set(root ${CMAKE_CURRENT_BINARY_DIR}/include)
  file(MAKE_DIRECTORY ${root}/edgefuse)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/edgefuse/${name} SYMBOLIC)
  target_include_directories(edgefuse_${name} PUBLIC ${root})
  target_link_libraries(edgefuse_${name} PRIVATE fmt::fmt)
  if(NOT CMAKE_UNITY_BUILD)
    edgefuse_precompile(edgefuse_${name})
  endif()
endfunction()

# Gives `target` the header <embedded/NAME.h>, which defines `variable` as the text of `file`.
function(edgefuse_embed target name variable file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/generated/embedded/${name}.h @ONLY CONTENT
       "#pragma once\ninline constexpr const char* @variable@ = R\"embedded(@text@)embedded\";\n")
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()
