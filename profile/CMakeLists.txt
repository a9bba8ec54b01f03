edgefuse_library(
  profile
  agreement.cpp
  bench.cpp
  bench_model.cpp
  compare.cpp
  epoch.cpp
  probe.cpp
  profiler.cpp
  suite.cpp
  workloads.cpp
  record/event_recorder.cpp
  record/gpu_events.cpp
  report/averages.cpp
  report/chrome_trace.cpp
  report/event_times.cpp
  report/folded_stacks.cpp
  report/html_report.cpp
  report/suite_fields.cpp
  report/suite_files.cpp
  report/suite_tables.cpp
  report/text_table.cpp)
target_link_libraries(edgefuse_profile PUBLIC edgefuse::train)

if(EDGEFUSE_HAS_CUDA)
  include(${PROJECT_SOURCE_DIR}/cmake/cupti.cmake)
  find_path(NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
endif()
if(EDGEFUSE_HAS_CUDA AND CUPTI_INCLUDE_DIR AND CUPTI_LIBRARY AND NVTX_INCLUDE_DIR)
  target_sources(edgefuse_profile PRIVATE record/cupti.cpp record/nvtx.cpp)
  target_include_directories(edgefuse_profile SYSTEM PRIVATE ${CUPTI_INCLUDE_DIR} ${NVTX_INCLUDE_DIR})
  target_link_libraries(edgefuse_profile PRIVATE ${CUPTI_LIBRARY} CUDA::cudart_static ${CMAKE_DL_LIBS})
else()
  if(EDGEFUSE_HAS_CUDA)
    message(STATUS "edgefuse: without CUPTI and NVTX, this build cannot profile the GPU")
  endif()
  target_sources(edgefuse_profile PRIVATE record/no_cupti.cpp)
endif()

find_path(XLSXWRITER_INCLUDE_DIR xlsxwriter.h)
find_library(XLSXWRITER_LIBRARY xlsxwriter)
if(XLSXWRITER_INCLUDE_DIR AND XLSXWRITER_LIBRARY)
  target_sources(edgefuse_profile PRIVATE report/xlsx.cpp)
  target_include_directories(edgefuse_profile SYSTEM PRIVATE ${XLSXWRITER_INCLUDE_DIR})
  target_link_libraries(edgefuse_profile PRIVATE ${XLSXWRITER_LIBRARY})
else()
  message(STATUS "edgefuse: without libxlsxwriter, this build cannot write .xlsx reports")
  target_sources(edgefuse_profile PRIVATE report/no_xlsx.cpp)
endif()
