# Writes the linker's version script OUTPUT, for a shared library made of the archives PARTS.

cmake_minimum_required(VERSION 3.22)

# Sets `result` to the mangled names in namespace edgefuse that nm gives one of these `types`.
function(symbols_of result types)
  set(listing "")
  if(ARGN)
    execute_process(COMMAND ${NM} -P ${ARGN} OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
  endif()
  string(REGEX MATCHALL "\n_Z(T[HISV])?N[KOR]*8edgefuse[0-9A-Za-z_]+ [${types}]" found "${listing}")
  list(TRANSFORM found REPLACE "\n(.+) ." "\\1")
  list(REMOVE_DUPLICATES found)
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# Not W, the inline functions, of which each caller has its own copy.
symbols_of(defined TBDRV ${PARTS})
symbols_of(called U ${CALLERS})

# The public headers' templates and inline functions call these parts of edgefuse::detail.
set(behind_headers "10Dispatcher|11to_argument|15membership_from|14copy_from_host|4Span3end|6update|[0-9]+[a-z_]*dlpack")

set(public "")
set(private "")
foreach(symbol IN LISTS defined)
  if(NOT symbol MATCHES "^_Z[A-Z]+8edgefuse6detail" OR
     symbol MATCHES "^_ZNK?8edgefuse6detail(${behind_headers})")
    string(APPEND public "    ${symbol};\n")
  elseif(symbol IN_LIST called)
    string(APPEND private "    ${symbol};\n")
  endif()
endforeach()
file(WRITE ${OUTPUT} "EDGEFUSE {\n  global:\n${public}  local: *;\n};\n")
if(private)
  file(APPEND ${OUTPUT} "EDGEFUSE_PRIVATE {\n  global:\n${private}};\n")
endif()
