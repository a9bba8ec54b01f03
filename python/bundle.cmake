# Copies the libraries that the program needs into the wheel, which can hold no links.

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${program} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES ${machines_own})
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  file(REAL_PATH ${library} original)
  file(INSTALL ${original} DESTINATION ${CMAKE_INSTALL_PREFIX}/edgefuse_program/lib RENAME ${name})
endforeach()
