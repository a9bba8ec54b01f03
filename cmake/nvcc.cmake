# Questions for the machine's nvcc and its GPUs.

# Sets `result` to why the nvcc that CMake would take cannot be used, or to nothing if it can; and
# `found` to its path.
# CMake's own check_language() reports every failure as a missing compiler.
function(edgefuse_nvcc_problem result found)
  separate_arguments(command UNIX_COMMAND "$ENV{CUDACXX}")
  list(POP_FRONT command name)
  if(NOT name)
    set(name nvcc)
  endif()
  find_program(edgefuse_nvcc ${name} PATHS ENV CUDA_PATH PATH_SUFFIXES bin NO_CACHE)
  set(${found} ${edgefuse_nvcc} PARENT_SCOPE)
  if(NOT edgefuse_nvcc)
    set(${result} "no CUDA compiler was found (${name})" PARENT_SCOPE)
    return()
  endif()

  if(NOT "$ENV{CUDAHOSTCXX}" STREQUAL "")
    list(APPEND command -ccbin $ENV{CUDAHOSTCXX})
  elseif(CMAKE_CUDA_HOST_COMPILER)
    list(APPEND command -ccbin ${CMAKE_CUDA_HOST_COMPILER})
  endif()
  separate_arguments(flags UNIX_COMMAND "$ENV{CUDAFLAGS} ${CMAKE_CUDA_FLAGS}")
  set(probe ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/nvcc_probe)
  file(WRITE ${probe}.cu "__global__ void probe() {}\n")
  execute_process(COMMAND ${edgefuse_nvcc} ${command} ${flags} -std=c++20 -c ${probe}.cu -o ${probe}.o
                  RESULT_VARIABLE status OUTPUT_VARIABLE said ERROR_VARIABLE said)
  set(problem "")
  if(NOT status EQUAL 0)
    # CMake does not wrap a message's indented lines.
    string(REPLACE "\n" "\n " said " ${said}")
    string(CONCAT problem "${edgefuse_nvcc} cannot compile an empty kernel:\n${said}\n"
           "If it rejects this machine's g++, name one that it supports, as in CUDAHOSTCXX=g++-12")
  endif()
  set(${result} "${problem}" PARENT_SCOPE)
endfunction()

# Sets `result` to the architectures of this machine's GPUs, such as 86. CMake's own `native` needs
# 3.24, and fails where there is no GPU, or one that is newer than the toolkit.
function(edgefuse_local_gpus result)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  RESULT_VARIABLE status OUTPUT_VARIABLE listed ERROR_QUIET TIMEOUT 30)
  set(gpus "")
  if(status EQUAL 0)
    string(REGEX MATCHALL "[0-9]+\\.[0-9]" gpus "${listed}")
    string(REPLACE "." "" gpus "${gpus}")
  endif()
  set(${result} ${gpus} PARENT_SCOPE)
endfunction()

# Sets `result` to the CMAKE_CUDA_ARCHITECTURES for a package, or else for this machine. Both have
# PTX for other cards, but a driver that is older than the toolkit takes only real code.
function(edgefuse_cuda_architectures result nvcc for_package)
  set(wanted 75 80 90 100 120)
  if(NOT for_package)
    edgefuse_local_gpus(wanted)
  endif()
  if(NOT wanted)
    set(wanted 90)
  endif()
  list(REMOVE_DUPLICATES wanted)
  execute_process(COMMAND ${nvcc} --list-gpu-code OUTPUT_VARIABLE known ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+" known "${known}")
  set(chosen 75-virtual)
  foreach(architecture IN LISTS wanted)
    if(architecture GREATER_EQUAL 75 AND architecture IN_LIST known)
      list(APPEND chosen ${architecture}-real)
    endif()
  endforeach()
  set(${result} ${chosen} PARENT_SCOPE)
endfunction()
