#include <array>
#include <functional>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/host_memory.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/read_settings.h>
#include <edgefuse/core/tensor_impl.h>
#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/datasets/formats/hdf5.h>
#include <edgefuse/datasets/formats/hdf5_library.h>

namespace edgefuse::detail {
namespace {

using hdf5::checked;
using hdf5::Handle;

constexpr int kDeepestGroup = 4;
constexpr size_t kMostObjects = 100'000;

void verify_checksum(const std::filesystem::path& path, bool is_needed) {
  InputFile file(path);
  if (file.size() < hdf5::kTrailerSize) fail("it is cut short");
  if (file.read(kHdf5Magic.size()) != kHdf5Magic) fail("it is not an HDF5 file");
  const uint64_t size = file.size() - hdf5::kTrailerSize;
  file.seek(size);
  const std::string trailer = file.read(hdf5::kTrailerSize);
  if (!trailer.starts_with(hdf5::kTrailerStart)) {
    if (is_needed) fail("it is cut short or damaged");
    return;
  }
  file.seek(0);
  uint32_t sum = 0;
  constexpr uint64_t kPiece = 1U << 20U;
  for (uint64_t done = 0; done < size; done += kPiece)
    sum = checksum(file.read(std::min(kPiece, size - done)), sum);
  if (trailer != hdf5::trailer(sum)) fail("it is damaged: its checksum does not match");
}

/// Fills memory with all the elements of an attribute or an array, as the given type.
using ReadAs = std::function<herr_t(hid_t type, void* memory)>;

std::vector<std::string> read_texts(const Handle& type, const Handle& space, int64_t count,
                                    const ReadAs& read) {
  std::vector<std::string> texts;
  if (count == 0) return texts;
  if (H5Tis_variable_str(*type) > 0) {
    const Handle wanted(hdf5::text_type(H5Tget_cset(*type)), "read text");
    std::vector<char*> pointers(count);
    checked(read(*wanted, static_cast<void*>(pointers.data())), "read text");
    for (const char* text : pointers) texts.emplace_back(text != nullptr ? text : "");
    H5Dvlen_reclaim(*wanted, *space, H5P_DEFAULT, static_cast<void*>(pointers.data()));
    return texts;
  }
  const size_t length = H5Tget_size(*type);
  std::string letters(count * length, '\0');
  checked(read(*type, letters.data()), "read text");
  for (int64_t i = 0; i < count; ++i)
    texts.emplace_back(
        letters.substr(i * length, length)
            .c_str());  // NOLINT(readability-redundant-string-cstr): it ends at a zero.
  return texts;
}

Shape shape_of(const Handle& space) {
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  const int rank =
      checked(H5Sget_simple_extent_dims(*space, sizes.data(), nullptr), "read a shape");
  return {sizes.begin(), sizes.begin() + rank};
}

std::optional<Array> read_elements(const Handle& type, const Handle& space, uint64_t stored_bytes,
                                   const ReadAs& read) {
  // Deflate's limit; and h5py stores nothing for an array that was never written.
  constexpr double kMostGrowth = 1032, kAlwaysRead = 1 << 26;
  const Shape shape = shape_of(space);
  const size_t size = H5Tget_size(*type);
  if (static_cast<double>(numel(shape)) * static_cast<double>(size) >
      kAlwaysRead + kMostGrowth * static_cast<double>(stored_bytes)) {
    fail("it declares the shape {}, but has {} bytes of data", to_string(shape), stored_bytes);
  }
  const H5T_class_t kind = H5Tget_class(*type);
  if (H5Sget_simple_extent_type(*space) == H5S_NULL) return std::nullopt;
  if (kind == H5T_STRING) return Array{.texts = read_texts(type, space, numel(shape), read)};
  DType dtype = size > 4 ? DType::Float64 : DType::Float32;
  if (kind == H5T_INTEGER) dtype = size >= 4 ? DType::Int64 : DType::Int32;
  if (kind == H5T_ENUM) dtype = DType::Bool;
  if (kind != H5T_FLOAT && kind != H5T_INTEGER &&
      (kind != H5T_ENUM || H5Tget_member_index(*type, "TRUE") < 0))
    return std::nullopt;
  const Tensor numbers = empty(shape, {.dtype = dtype});
  const Handle wanted(hdf5::type_for(dtype), "read it");
  if (numbers.numel() > 0)
    checked(read(*wanted, address(numbers)),
            "read it; if it is compressed, save it with gzip, which needs no plug-in");
  return Array{numbers};
}

/// A callback of H5Aiterate and H5Literate, which adds each name to a vector of strings.
template <class Info>
herr_t collect_name(hid_t /*parent*/, const char* name, [[maybe_unused]] const Info* info,
                    void* names) {
  // Any other link could lead out of the file.
  if constexpr (requires { info->type; }) {
    if (info->type != H5L_TYPE_HARD) return 0;
  }
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

void read_attributes(const Handle& group, const std::string& prefix, Settings& attributes) {
  std::vector<std::string> names;
  checked(H5Aiterate2(*group, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name, &names),
          "list the attributes");
  for (const std::string& name : names) {
    const std::string action = "read the attribute " + printable(name);
    const Handle attribute(H5Aopen(*group, name.c_str(), H5P_DEFAULT), action);
    const auto value = read_elements(
        Handle(H5Aget_type(*attribute), action), Handle(H5Aget_space(*attribute), action), 0,
        [&](hid_t type, void* memory) { return H5Aread(*attribute, type, memory); });
    if (value && value->texts.size() == 1) attributes[prefix + name] = value->texts.front();
    if (value && value->tensor.defined() && value->tensor.numel() == 1)
      attributes[prefix + name] = fmt::to_string(value->tensor.item());
  }
}

std::optional<Array> read_array(const Handle& stored) {
  const Handle creation(H5Dget_create_plist(*stored), "read it");
  if (H5Pget_external_count(*creation) != 0 || H5Pget_layout(*creation) == H5D_VIRTUAL)
    fail("its data lies in other files");
  return read_elements(Handle(H5Dget_type(*stored), "read it"),
                       Handle(H5Dget_space(*stored), "read it"), H5Dget_storage_size(*stored),
                       [&](hid_t type, void* memory) {
                         return H5Dread(*stored, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, memory);
                       });
}

std::optional<Array> map_array(const Handle& stored, const std::filesystem::path& file) {
  const haddr_t offset = H5Dget_offset(*stored);  // Undefined unless it lies in one piece.
  if (offset == HADDR_UNDEF || offset % hdf5::kAlignment != 0) return std::nullopt;
  const Handle type(H5Dget_type(*stored), "read it");
  const Shape shape = shape_of(Handle(H5Dget_space(*stored), "read it"));
  for (const DType dtype : {DType::Float32, DType::Int64}) {
    if (H5Tequal(*type, *Handle(hdf5::type_for(dtype), "read it")) > 0)
      return Array{map_file(file, static_cast<int64_t>(offset), shape, dtype)};
  }
  return std::nullopt;
}

struct Traversal {
  const std::filesystem::path& file;
  const std::set<std::string>& to_map;
  size_t objects = 0;
};

void read_group(const Handle& group, const std::string& prefix, Traversal& traversal,
                Hdf5Contents& contents) {
  read_attributes(group, prefix, contents.attributes);
  std::vector<std::string> names;
  checked(H5Literate(*group, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name, &names),
          "list the arrays");
  for (const std::string& name : names) {
    const std::string path = prefix + name;
    if (++traversal.objects > kMostObjects) fail("it has over {} arrays and groups", kMostObjects);
    const Handle object(H5Oopen(*group, name.c_str(), H5P_DEFAULT), "open " + printable(path));
    std::optional<Array> array;
    if (H5Iget_type(*object) == H5I_GROUP && std::ranges::count(path, '/') < kDeepestGroup) {
      read_group(object, path + '/', traversal, contents);
      continue;
    }
    if (H5Iget_type(*object) == H5I_DATASET) {
      concerning("array " + in_quotes(path), [&] {
        if (traversal.to_map.contains(path)) array = map_array(object, traversal.file);
        if (!array) array = read_array(object);
      });
    }
    if (array) {
      contents.arrays[path] = std::move(*array);
    } else {
      contents.unread.push_back(path);
    }
  }
}

}  // namespace

const Tensor& Hdf5Contents::numbers(const std::string& path) const {
  const auto entry = arrays.find(path);
  if (entry == arrays.end()) fail("it lacks the array {}", path);
  return entry->second.numbers();
}

void Hdf5Contents::check_format(const std::string& format, int64_t newest) const {
  const auto found = attributes.find("format");
  if (found == attributes.end()) fail("it is not an {}", format);
  if (found->second != format) fail("it is an {}, not an {}", printable(found->second), format);
  const int64_t version = integer_setting(attributes, "format_version");
  if (version > newest)
    fail(
        "its format version is {}, but this edgefuse reads up to version {}: it needs a newer "
        "edgefuse",
        version, newest);
  if (version < 1) fail("its format version is {}, which never existed", version);
}

Hdf5Contents load_hdf5(const std::filesystem::path& path, bool needs_checksum,
                       const std::set<std::string>& to_map) {
  verify_checksum(path, needs_checksum);
  const hdf5::LibraryScope scope;
  const Handle access(H5Pcreate(H5P_FILE_ACCESS), "start");
  checked(H5Pset_file_locking(*access, /*use_file_locking=*/false, /*ignore_when_disabled=*/true),
          "start");
  const hid_t opened = H5Fopen(path.c_str(), H5F_ACC_RDONLY, *access);
  if (opened < 0) fail("it is cut short or damaged: HDF5 cannot open it");
  const Handle file(opened, "open it");
  Hdf5Contents contents;
  Traversal traversal{path, to_map};
  read_group(file, "", traversal, contents);
  return contents;
}

}  // namespace edgefuse::detail
