option(EDGEFUSE_DOWNLOADS "Download data sets, if libcurl and OpenSSL are found" ON)

find_package(HDF5 REQUIRED COMPONENTS C)
find_package(ZLIB REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc i18n)
# Debian's CMake package for libzip fails unless its command-line tools are installed too.
find_path(LIBZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(LIBZIP_LIBRARY zip REQUIRED)
add_library(edgefuse::libzip UNKNOWN IMPORTED GLOBAL)
set_target_properties(edgefuse::libzip PROPERTIES IMPORTED_LOCATION ${LIBZIP_LIBRARY}
                                                  INTERFACE_INCLUDE_DIRECTORIES ${LIBZIP_INCLUDE_DIR})

edgefuse_library(datasets HOT "text|tables/edges" EXCEPT detail/network_)
target_link_libraries(edgefuse_datasets PUBLIC edgefuse::core
                                        PRIVATE edgefuse::libzip HDF5::HDF5 ZLIB::ZLIB ICU::i18n ICU::uc
                                                nlohmann_json::nlohmann_json)

if(EDGEFUSE_DOWNLOADS)
  find_package(CURL QUIET)
  find_package(OpenSSL QUIET COMPONENTS Crypto)
endif()
if(EDGEFUSE_DOWNLOADS AND CURL_FOUND AND OPENSSL_FOUND)
  edgefuse_batch(edgefuse_datasets curl OFF detail/network_curl.cpp)
  target_link_libraries(edgefuse_datasets PRIVATE CURL::libcurl OpenSSL::Crypto)
else()
  message(STATUS "edgefuse: without libcurl and OpenSSL, this build cannot download data sets")
  edgefuse_sources(edgefuse_datasets detail/network_none.cpp)
endif()
