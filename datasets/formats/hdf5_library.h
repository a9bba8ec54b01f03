#pragma once

// What reading and writing HDF5 share.

#include <mutex>
#include <string>
#include <string_view>

#include <hdf5.h>

#include <edgefuse/core/dtype.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail::hdf5 {

inline constexpr std::string_view kTrailerStart = "\nCRC-32 ";
inline constexpr size_t kTrailerSize = 16;
/// Of arrays within the file: kernels can read them where they are mapped.
inline constexpr hsize_t kAlignment = 16;

inline std::string trailer(uint32_t checksum) {
  return fmt::format("{}{:08x}", kTrailerStart, checksum);
}

template <class Status>
Status checked(Status status, std::string_view action) {
  if (status < 0) fail("HDF5 could not {}", action);
  return status;
}

/// Owns an HDF5 identifier of any kind.
class Handle {
 public:
  Handle(hid_t id, std::string_view action) : id_(checked(id, action)) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { H5Idec_ref(id_); }

  hid_t operator*() const { return id_; }

 private:
  hid_t id_;
};

/// Sole use of the library, which is often built without locks, with its error printing off.
class LibraryScope {
 public:
  LibraryScope() {
    H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }
  LibraryScope(const LibraryScope&) = delete;
  LibraryScope& operator=(const LibraryScope&) = delete;
  ~LibraryScope() { H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_); }

 private:
  static inline std::mutex mutex;
  std::lock_guard<std::mutex> lock_{mutex};
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
};

// Each gives a new identifier, for a Handle.

/// Bool is the enumeration that h5py takes for it.
inline hid_t type_for(DType dtype) {
  if (dtype == DType::Int32) return H5Tcopy(H5T_NATIVE_INT32);
  if (dtype == DType::Int64) return H5Tcopy(H5T_NATIVE_INT64);
  if (is_floating(dtype))
    return H5Tcopy(dtype == DType::Float32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE);
  const hid_t type = H5Tenum_create(H5T_NATIVE_INT8);
  for (const int8_t value : {0, 1}) H5Tenum_insert(type, value == 0 ? "FALSE" : "TRUE", &value);
  return type;
}

inline hid_t text_type(H5T_cset_t encoding = H5T_CSET_UTF8) {
  const hid_t type = H5Tcopy(H5T_C_S1);
  H5Tset_size(type, H5T_VARIABLE);
  H5Tset_cset(type, encoding);
  return type;
}

}  // namespace edgefuse::detail::hdf5
