# Sets CUPTI_INCLUDE_DIR and CUPTI_LIBRARY. NVIDIA's runfile puts them in extras/CUPTI, where the
# CUDA::cupti of CMake 3.22 does not look for the header.

set(cupti_extras ${CUDAToolkit_BIN_DIR}/../extras/CUPTI)
find_path(CUPTI_INCLUDE_DIR cupti.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${cupti_extras}/include)
find_library(CUPTI_LIBRARY cupti HINTS ${CUDAToolkit_LIBRARY_DIR} ${cupti_extras}/lib64)
