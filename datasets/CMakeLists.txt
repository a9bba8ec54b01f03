option(EDGEFUSE_DOWNLOADS "Download data sets, if libcurl and OpenSSL are found" ON)

find_package(HDF5 REQUIRED COMPONENTS C)
find_package(ZLIB REQUIRED)
# It is part of glibc, but conda brings a separate one, whose header comes first.
find_package(Iconv REQUIRED)
find_path(NANOFLANN_INCLUDE_DIR nanoflann.hpp REQUIRED)
# Debian's CMake package for libzip fails unless its command-line tools are installed too.
find_path(LIBZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(LIBZIP_LIBRARY zip REQUIRED)
add_library(edgefuse::libzip UNKNOWN IMPORTED GLOBAL)
set_target_properties(edgefuse::libzip PROPERTIES IMPORTED_LOCATION ${LIBZIP_LIBRARY}
                                                  INTERFACE_INCLUDE_DIRECTORIES ${LIBZIP_INCLUDE_DIR})

edgefuse_library(
  datasets
  citation_graph.cpp
  dataset.cpp
  graph_file.cpp
  load.cpp
  nearby.cpp
  planetoid.cpp
  power_law_graph.cpp
  predictions.cpp
  transforms.cpp
  detail/adjacency.cpp
  detail/degrees.cpp
  detail/download.cpp
  detail/files.cpp
  detail/options_json.cpp
  detail/processed_cache.cpp
  formats/csv_writer.cpp
  formats/hdf5_reader.cpp
  formats/hdf5_writer.cpp
  formats/integer_list.cpp
  formats/matrix_market.cpp
  formats/npy.cpp
  formats/number_table.cpp
  formats/numbers.cpp
  formats/pickle.cpp
  formats/pickle_value.cpp
  formats/pickled_arrays.cpp
  formats/planetoid_files.cpp
  formats/records.cpp
  formats/sparse_matrix.cpp
  formats/svg_chart.cpp
  formats/table.cpp
  formats/table_header.cpp
  formats/text_file.cpp
  formats/zip_archive.cpp
  readers/array_set.cpp
  readers/array_values.cpp
  readers/arrays.cpp
  readers/folder.cpp
  readers/nodes_and_edges.cpp
  readers/ogb.cpp
  readers/tu.cpp
  tables/columns.cpp
  tables/edge_table.cpp
  tables/encoded_alike.cpp
  tables/endpoints.cpp
  tables/features.cpp
  tables/graph_tables.cpp
  tables/labels.cpp
  tables/node_ids.cpp
  tables/node_table.cpp
  tables/split_column.cpp)
target_include_directories(edgefuse_datasets SYSTEM PRIVATE ${NANOFLANN_INCLUDE_DIR})
target_link_libraries(edgefuse_datasets PUBLIC edgefuse::core
                                        PRIVATE edgefuse::libzip HDF5::HDF5 ZLIB::ZLIB OpenMP::OpenMP_CXX
                                                Iconv::Iconv nlohmann_json::nlohmann_json)

if(EDGEFUSE_DOWNLOADS)
  find_package(CURL QUIET)
  find_package(OpenSSL QUIET COMPONENTS Crypto)
endif()
if(EDGEFUSE_DOWNLOADS AND CURL_FOUND AND OPENSSL_FOUND)
  target_sources(edgefuse_datasets PRIVATE detail/network_curl.cpp)
  target_link_libraries(edgefuse_datasets PRIVATE CURL::libcurl OpenSSL::Crypto)
else()
  message(STATUS "edgefuse: without libcurl and OpenSSL, this build cannot download data sets")
  target_sources(edgefuse_datasets PRIVATE detail/network_none.cpp)
endif()
