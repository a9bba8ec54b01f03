#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/io/json.h>
#include <edgefuse/core/tensor_impl.h>
#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/datasets/formats/hdf5.h>
#include <edgefuse/datasets/formats/hdf5_library.h>

namespace edgefuse::detail {
namespace {

using hdf5::checked;
using hdf5::Handle;

/// HDF5 looks on disk even for a file in memory, so its name must be one that cannot exist.
constexpr const char* kNoFile = "/dev/null/edgefuse";

void make_groups_for(const Handle& file, const std::string& path) {
  for (size_t slash = path.find('/'); slash != std::string::npos;
       slash = path.find('/', slash + 1)) {
    const std::string group = path.substr(0, slash);
    if (H5Lexists(*file, group.c_str(), H5P_DEFAULT) > 0) continue;
    const Handle made(H5Gcreate2(*file, group.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
                      "make the group " + group);
  }
}

void write_attribute(const Handle& file, const std::string& path, const std::string& text) {
  const std::string action = "write the attribute " + path;
  make_groups_for(file, path);
  const size_t name = path.rfind('/') + 1;
  const bool is_version = path == "format_version";
  const int64_t version = is_version ? std::stoll(text) : 0;
  const std::string valid = valid_utf8(text);
  const char* letters = valid.c_str();
  const Handle type(is_version ? hdf5::type_for(DType::Int64) : hdf5::text_type(), action);
  const Handle space(H5Screate(H5S_SCALAR), action);
  const Handle attribute(
      H5Acreate_by_name(*file, name > 0 ? path.substr(0, name).c_str() : ".", &path[name], *type,
                        *space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
      action);
  checked(H5Awrite(
              *attribute, *type,
              is_version ? static_cast<const void*>(&version) : static_cast<const void*>(&letters)),
          action);
}

void write_array(const Handle& file, const std::string& path, const Array& array) {
  const std::string action = "write the array " + path;
  make_groups_for(file, path);
  std::vector<const char*> texts;
  texts.reserve(array.texts.size());
  for (const std::string& text : array.texts) texts.push_back(text.c_str());
  // The format has no 16-bit types, and float32 holds them exactly.
  const Tensor host =
      array.tensor.defined()
          ? array.tensor.to(Device::cpu()).to(compute_type(array.tensor.dtype())).contiguous()
          : Tensor();
  const Shape shape = host.defined() ? host.shape() : Shape{std::ssize(texts)};
  const std::vector<hsize_t> sizes(shape.begin(), shape.end());
  const Handle space(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr),
                     action);
  const Handle type(host.defined() ? hdf5::type_for(host.dtype()) : hdf5::text_type(), action);
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE), action);
  checked(H5Pset_obj_track_times(*creation, false), action);
  const Handle stored(
      H5Dcreate2(*file, path.c_str(), *type, *space, H5P_DEFAULT, *creation, H5P_DEFAULT), action);
  if (numel(shape) == 0) return;
  const void* data = host.defined() ? static_cast<const void*>(address(host))
                                    : static_cast<const void*>(texts.data());
  checked(H5Dwrite(*stored, *type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data), action);
}

std::string file_image(const Hdf5Contents& contents) {
  constexpr size_t kGrowthStep = 1U << 20U;
  const hdf5::LibraryScope scope;
  const NoGrad no_grad;
  const Handle access(H5Pcreate(H5P_FILE_ACCESS), "start");
  checked(H5Pset_fapl_core(*access, kGrowthStep, /*backing_store=*/false), "work in memory");
  checked(H5Pset_alignment(*access, /*threshold=*/1, hdf5::kAlignment), "align arrays");
  checked(H5Pset_small_data_block_size(*access, 0), "align arrays");
  const Handle file(H5Fcreate(kNoFile, H5F_ACC_TRUNC, H5P_DEFAULT, *access), "create a file");
  for (const auto& [path, text] : contents.attributes) write_attribute(file, path, text);
  for (const auto& [path, array] : contents.arrays) write_array(file, path, array);

  checked(H5Fflush(*file, H5F_SCOPE_LOCAL), "finish the file");
  const size_t size = checked(H5Fget_file_image(*file, nullptr, 0), "measure the file");
  std::string bytes(size + hdf5::kTrailerSize, '\0');
  checked(H5Fget_file_image(*file, bytes.data(), size), "copy the file");
  std::ranges::copy(hdf5::trailer(checksum({bytes.data(), size})), &bytes[size]);
  return bytes;
}

}  // namespace

void save_hdf5(const std::filesystem::path& path, const Hdf5Contents& contents) {
  write_file_atomically(path, file_image(contents));
}

}  // namespace edgefuse::detail
