#include <array>
#include <mutex>
#include <vector>

#include <hdf5.h>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/formats/hdf5.h>

namespace edgefuse::detail {
namespace {

/// HDF5 looks on disk even for a file in memory, so its name must be one that cannot exist.
constexpr const char* kNoFile = "/dev/null/edgefuse";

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

void keep_in_memory(const Handle& access) {
  constexpr size_t kGrowthStep = 1U << 20U;
  checked(H5Pset_fapl_core(*access, kGrowthStep, /*backing_store=*/false), "work in memory");
}

/// Calls `use` with the HDF5 type and a value of the C++ type of `dtype`.
template <class Use>
auto with_element_type(DType dtype, const Use& use) {
  if (dtype == DType::Int32) return use(H5T_NATIVE_INT32, int32_t{});
  if (dtype == DType::Int64) return use(H5T_NATIVE_INT64, int64_t{});
  if (dtype == DType::Float32) return use(H5T_NATIVE_FLOAT, float{});
  if (dtype != DType::Float64) fail("HDF5 has no type for {}", to_string(dtype));
  return use(H5T_NATIVE_DOUBLE, double{});
}

void write_attribute(const Handle& file, const std::string& name, const std::string& text) {
  const std::string action = "write the attribute " + name;
  const Handle type(H5Tcopy(H5T_C_S1), action);
  checked(H5Tset_size(*type, text.size() + 1), action);
  const Handle space(H5Screate(H5S_SCALAR), action);
  const Handle attribute(H5Acreate2(*file, name.c_str(), *type, *space, H5P_DEFAULT, H5P_DEFAULT),
                         action);
  checked(H5Awrite(*attribute, *type, text.c_str()), action);
}

std::string read_attribute(const Handle& file, const std::string& name) {
  const std::string action = "read the attribute " + name;
  const Handle attribute(H5Aopen(*file, name.c_str(), H5P_DEFAULT), action);
  const Handle type(H5Aget_type(*attribute), action);
  const Handle space(H5Aget_space(*attribute), action);
  if (H5Tget_class(*type) != H5T_STRING || H5Tis_variable_str(*type) != 0 ||
      H5Sget_simple_extent_npoints(*space) != 1) {
    fail("the attribute {} is not one string of fixed length", name);
  }
  std::string text(H5Tget_size(*type), '\0');
  checked(H5Aread(*attribute, *type, text.data()), action);
  return text.substr(0, text.find('\0'));
}

void write_array(const Handle& file, const std::string& name, const Tensor& array) {
  const std::string action = "write the array " + name;
  const Tensor host = array.to(Device::cpu()).contiguous();
  const std::vector<hsize_t> sizes(host.shape().begin(), host.shape().end());
  const Handle space(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr),
                     action);
  with_element_type(host.dtype(), [&]<class T>(hid_t type, T) {
    const Handle stored(
        H5Dcreate2(*file, name.c_str(), type, *space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
        action);
    if (host.numel() == 0) return;
    checked(H5Dwrite(*stored, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, host.data<T>()), action);
  });
}

DType dtype_for(const Handle& type) {
  const bool wide = H5Tget_size(*type) > 4;
  if (H5Tget_class(*type) == H5T_FLOAT) return wide ? DType::Float64 : DType::Float32;
  return wide ? DType::Int64 : DType::Int32;
}

Tensor read_array(const Handle& file, const std::string& name) {
  const std::string action = "read the array " + name;
  const Handle stored(H5Dopen2(*file, name.c_str(), H5P_DEFAULT), action);
  const Handle space(H5Dget_space(*stored), action);
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  const int rank = checked(H5Sget_simple_extent_dims(*space, sizes.data(), nullptr), action);
  const Tensor array = empty(Shape(sizes.begin(), sizes.begin() + rank),
                             {.dtype = dtype_for(Handle(H5Dget_type(*stored), action))});
  if (array.numel() == 0) return array;
  with_element_type(array.dtype(), [&]<class T>(hid_t type, T) {
    checked(H5Dread(*stored, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, array.mutable_data<T>()), action);
  });
  return array;
}

/// A callback of H5Aiterate and H5Literate, which adds each name to a vector of strings.
template <class Info>
herr_t collect_name(hid_t /*parent*/, const char* name, const Info* /*info*/, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

}  // namespace

std::string encode_hdf5(const Hdf5Contents& contents) {
  const LibraryScope scope;
  const Handle access(H5Pcreate(H5P_FILE_ACCESS), "start");
  keep_in_memory(access);
  const Handle file(H5Fcreate(kNoFile, H5F_ACC_TRUNC, H5P_DEFAULT, *access), "create a file");
  for (const auto& [name, text] : contents.attributes) write_attribute(file, name, text);
  for (const auto& [name, array] : contents.arrays) write_array(file, name, array);

  checked(H5Fflush(*file, H5F_SCOPE_LOCAL), "finish the file");
  std::string bytes(checked(H5Fget_file_image(*file, nullptr, 0), "measure the file"), '\0');
  checked(H5Fget_file_image(*file, bytes.data(), bytes.size()), "copy the file");
  return bytes;
}

Hdf5Contents decode_hdf5(std::string_view bytes) {
  const LibraryScope scope;
  const Handle access(H5Pcreate(H5P_FILE_ACCESS), "start");
  keep_in_memory(access);
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): HDF5 only copies the bytes.
  checked(H5Pset_file_image(*access, const_cast<char*>(bytes.data()), bytes.size()),
          "take the file");
  const Handle file(H5Fopen(kNoFile, H5F_ACC_RDONLY, *access), "open the file");

  std::vector<std::string> attributes;
  std::vector<std::string> arrays;
  checked(H5Aiterate2(*file, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name, &attributes),
          "list the attributes");
  checked(H5Literate(*file, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name, &arrays),
          "list the arrays");
  Hdf5Contents contents;
  for (const std::string& name : attributes) contents.attributes[name] = read_attribute(file, name);
  for (const std::string& name : arrays) contents.arrays[name] = read_array(file, name);
  return contents;
}

}  // namespace edgefuse::detail
