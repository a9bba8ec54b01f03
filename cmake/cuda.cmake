# Sets EDGEFUSE_HAS_CUDA, and if it is true enables the language and finds the toolkit.

set(EDGEFUSE_HAS_CUDA ${EDGEFUSE_CUDA})
if(EDGEFUSE_CUDA STREQUAL "AUTO")
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    set(EDGEFUSE_HAS_CUDA ON)
  else()
    set(EDGEFUSE_HAS_CUDA OFF)
    message(STATUS "edgefuse: no CUDA compiler was found, so this build is for the CPU only")
  endif()
endif()

if(EDGEFUSE_HAS_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # Only eager kernels depend on this. The driver translates the PTX for any other card.
    set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90-real)
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
endif()
