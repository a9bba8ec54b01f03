#include <algorithm>
#include <array>
#include <functional>
#include <optional>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/memory/host_memory.h>
#include <edgefuse/core/module/read_settings.h>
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

/// Where the signature is. A user block before it has 512 bytes, or a power of two times that.
std::optional<uint64_t> hdf5_start(InputFile& file) {
  constexpr uint64_t kLeastUserBlock = 512;
  for (uint64_t start = 0; start + kHdf5Magic.size() <= file.size();
       start = std::max(2 * start, kLeastUserBlock)) {
    file.seek(start);
    if (file.read(kHdf5Magic.size()) == kHdf5Magic) return start;
  }
  return std::nullopt;
}

void verify_checksum(InputFile& file, bool is_needed) {
  if (file.size() < hdf5::kTrailerSize) fail("it is cut short");
  const std::optional<uint64_t> start = hdf5_start(file);
  if (!start) fail("it is not an HDF5 file");
  const uint64_t size = file.size() - hdf5::kTrailerSize;
  file.seek(size);
  const std::string trailer = file.read(hdf5::kTrailerSize);
  if (!trailer.starts_with(hdf5::kTrailerStart)) {
    if (is_needed) fail("it is cut short or damaged");
    return;
  }
  file.seek(*start);
  uint32_t sum = 0;
  constexpr uint64_t kPiece = 1U << 20U;
  for (uint64_t done = *start; done < size; done += kPiece)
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

/// The bytes that a file's arrays may still fill. Its own size does not bound them: they may be
/// compressed or linked twice, and h5py stores nothing for an array that was never written.
class Allowance {
 public:
  explicit Allowance(uint64_t file_size)
      : file_size_(file_size), left_(kAlwaysRead + kMostGrowth * static_cast<double>(file_size)) {}

  void spend(const Shape& shape, size_t element_size) {
    const double bytes = static_cast<double>(numel(shape)) * static_cast<double>(element_size);
    if (bytes > left_) {
      fail("it declares the shape {}, but the file has only {} bytes of data", to_string(shape),
           file_size_);
    }
    left_ -= bytes;
  }

 private:
  static constexpr double kAlwaysRead = 1 << 22;
  static constexpr double kMostGrowth = 1032;  ///< Deflate's limit.
  uint64_t file_size_;
  double left_;
};

std::optional<Array> read_elements(const Handle& type, const Handle& space, Allowance& allowance,
                                   const ReadAs& read) {
  const Shape shape = shape_of(space);
  const size_t size = H5Tget_size(*type);
  allowance.spend(shape, size);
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
  // HDF5 would clip what does not fit in int64.
  const bool is_uint64 = kind == H5T_INTEGER && size == 8 && H5Tget_sign(*type) == H5T_SGN_NONE;
  const Handle wanted(is_uint64 ? H5Tcopy(H5T_NATIVE_UINT64) : hdf5::type_for(dtype), "read it");
  if (numbers.numel() > 0)
    checked(read(*wanted, address(numbers)),
            "read it; if it is compressed, save it with gzip, which needs no plug-in");
  return is_uint64 ? Array::of_unsigned(numbers) : Array{numbers};
}

/// A callback of H5Aiterate and H5Literate, which adds each name to a vector of strings.
template <class Info>
herr_t collect_name(hid_t /*parent*/, const char* name, const Info* /*info*/, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

void read_attributes(const Handle& group, const std::string& prefix, Allowance& allowance,
                     Settings& attributes) {
  std::vector<std::string> names;
  checked(H5Aiterate2(*group, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name, &names),
          "list the attributes");
  for (const std::string& name : names) {
    const std::string action = "read the attribute " + printable(name);
    const Handle attribute(H5Aopen(*group, name.c_str(), H5P_DEFAULT), action);
    const auto value = read_elements(
        Handle(H5Aget_type(*attribute), action), Handle(H5Aget_space(*attribute), action),
        allowance, [&](hid_t type, void* memory) { return H5Aread(*attribute, type, memory); });
    if (value && value->texts.size() == 1) attributes[prefix + name] = value->texts.front();
    if (value && value->tensor.defined() && value->tensor.numel() == 1)
      attributes[prefix + name] = fmt::to_string(value->tensor.item());
  }
}

std::optional<Array> read_array(const Handle& stored, Allowance& allowance) {
  const Handle creation(H5Dget_create_plist(*stored), "read it");
  if (H5Pget_external_count(*creation) != 0 || H5Pget_layout(*creation) == H5D_VIRTUAL)
    fail("its data lies in other files");
  return read_elements(Handle(H5Dget_type(*stored), "read it"),
                       Handle(H5Dget_space(*stored), "read it"), allowance,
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

/// For H5Oopen: it follows soft links, but none that leads out of the file.
hid_t links_within_file() {
  const hid_t access = H5Pcreate(H5P_LINK_ACCESS);
  H5Pset_elink_cb(
      access,
      [](const char*, const char*, const char*, const char*, unsigned*, hid_t, void*) -> herr_t {
        return -1;
      },
      nullptr);
  return access;
}

bool is_hard_link(const Handle& group, const std::string& name) {
  H5L_info_t link{};
  checked(H5Lget_info(*group, name.c_str(), &link, H5P_DEFAULT), "read a link");
  return link.type == H5L_TYPE_HARD;
}

struct Traversal {
  const std::filesystem::path& file;
  const std::set<std::string>& to_map;
  Allowance allowance;
  Handle link_access{links_within_file(), "start"};
  size_t objects = 0;
};

Array array_at(const Handle& object, const std::string& path, Traversal& traversal) {
  if (H5Iget_type(*object) != H5I_DATASET) fail("it is not an array");
  std::optional<Array> array;
  if (traversal.to_map.contains(path)) array = map_array(object, traversal.file);
  if (!array) array = read_array(object, traversal.allowance);
  if (!array) fail("it holds neither plain numbers nor text");
  return std::move(*array);
}

void read_group(const Handle& group, const std::string& prefix, Traversal& traversal,
                Hdf5Contents& contents) {
  read_attributes(group, prefix, traversal.allowance, contents.attributes);
  std::vector<std::string> names;
  checked(H5Literate(*group, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name, &names),
          "list the arrays");
  for (const std::string& name : names) {
    const std::string path = prefix + name;
    if (++traversal.objects > kMostObjects) fail("it has over {} arrays and groups", kMostObjects);
    const bool is_hard = is_hard_link(group, name);
    const hid_t opened = H5Oopen(*group, name.c_str(), *traversal.link_access);
    if (opened < 0 && !is_hard) {
      contents.unreadable[path] = "it is a link to nothing, or to another file: copy the array in";
      continue;
    }
    const Handle object(opened, "open " + printable(path));
    if (is_hard && H5Iget_type(*object) == H5I_GROUP &&
        std::ranges::count(path, '/') < kDeepestGroup) {
      read_group(object, path + '/', traversal, contents);
      continue;
    }
    try {
      contents.arrays.emplace(path, array_at(object, path, traversal));
    } catch (const OutOfMemory&) {
      throw;
    } catch (const Error& error) {
      contents.unreadable[path] = error.what();
    }
  }
}

}  // namespace

bool Hdf5Contents::is_ours() const {
  const auto format = attributes.find("format");
  return format != attributes.end() && format->second.starts_with("edgefuse");
}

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
  if (!unreadable.empty())
    fail("array {}: {}", in_quotes(unreadable.begin()->first), unreadable.begin()->second);
}

bool is_hdf5(const std::filesystem::path& path) {
  if (first_bytes(path, 1).empty()) return false;  // Also if it is a pipe, or cannot be opened.
  InputFile file(path);
  return hdf5_start(file).has_value();
}

Hdf5Contents load_hdf5(const std::filesystem::path& path, bool needs_checksum,
                       const std::set<std::string>& to_map) {
  InputFile bytes(path);
  verify_checksum(bytes, needs_checksum);
  const hdf5::LibraryScope scope;
  const Handle access(H5Pcreate(H5P_FILE_ACCESS), "start");
  checked(H5Pset_file_locking(*access, /*use_file_locking=*/false, /*ignore_when_disabled=*/true),
          "start");
  const hid_t opened = H5Fopen(path.c_str(), H5F_ACC_RDONLY, *access);
  if (opened < 0) fail("it is cut short or damaged: HDF5 cannot open it");
  const Handle file(opened, "open it");
  Hdf5Contents contents{.file_size = bytes.size()};
  Traversal traversal{path, to_map, Allowance(bytes.size())};
  read_group(file, "", traversal, contents);
  return contents;
}

bool is_checkpoint(const std::filesystem::path& path) try {
  if (first_bytes(path, kHdf5Magic.size()) != kHdf5Magic) return false;
  // A graph's features may not fit in memory.
  const Settings attributes = load_hdf5(path, /*needs_checksum=*/false, {"x"}).attributes;
  return attributes.contains("format") && attributes.at("format") == kCheckpointFormat;
} catch (const Error&) {
  return false;
}

}  // namespace edgefuse::detail
