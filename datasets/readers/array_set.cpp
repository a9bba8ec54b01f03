#include <algorithm>
#include <memory>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/datasets/formats/zip_archive.h>
#include <edgefuse/datasets/readers/array_set.h>

namespace edgefuse::detail {
namespace {

constexpr std::string_view kSuffix = ".npy";

// Damage is reported if the array is read, and does not matter otherwise.
bool holds_pickle(const ZipArchive& archive, const std::string& file) try {
  ZipMember member = archive.open(file);
  return is_pickled_npy(member.size(), [&](std::span<char> buffer) { member.read(buffer); });
} catch (const Error&) {
  return false;
}

}  // namespace

ArraySet ArraySet::of_npz(const std::filesystem::path& path) {
  refuse_pickle(first_bytes(path, 2));
  const auto archive = std::make_shared<ZipArchive>(path);
  ArraySet set;
  set.stored_bytes_ = std::filesystem::file_size(path);
  for (const std::string& file : archive->names()) {
    if (file.ends_with("/data.pkl")) {
      fail(
          "it is a pickle from torch.save, which could run code: open it with torch.load, and "
          "save its tensors with numpy.savez(FILE, x=x, edge_index=edge_index, y=y)");
    }
    const bool is_array = file.ends_with(kSuffix);
    const std::string name =
        set.unread_.emplace_back(file.substr(0, file.size() - (is_array ? kSuffix.size() : 0)));
    if (!is_array) continue;
    if (holds_pickle(*archive, file)) set.pickled_.push_back(printable(name));
    set.readers_[name] = [archive, file] {
      ZipMember member = archive->open(file);
      return decode_npy(member.size(), [&](std::span<char> buffer) { member.read(buffer); });
    };
  }
  return set;
}

std::vector<std::filesystem::path> ArraySet::files_in(const std::filesystem::path& folder) {
  std::vector<std::string> names{"x",           "edge_index", "edge_weight", "edge_attr",
                                 "y",           "labels",     "batch",       "graph_y",
                                 "train_mask",  "val_mask",   "valid_mask",  "test_mask",
                                 "class_names", "ids",        "node_names",  "attr_matrix"};
  for (const std::string part : {"train", "val", "valid", "test"})
    names.insert(names.end(), {part + "_idx", "idx_" + part});
  for (const std::string prefix : {"", "adj_", "attr_"}) {
    for (const char* part : {"format", "shape", "data", "row", "col", "indptr", "indices"})
      names.push_back(prefix + part);
  }
  std::vector<std::filesystem::path> files;
  files.reserve(names.size());
  for (const std::string& name : names) files.push_back(folder / (name + std::string(kSuffix)));
  return files;
}

ArraySet ArraySet::of_folder(const std::filesystem::path& path) {
  const std::vector<std::filesystem::path> readable = files_in(path);
  ArraySet set;
  std::error_code ignored;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(path, ignored)) {
    if (file.extension() != kSuffix) continue;
    const std::string name = set.unread_.emplace_back(file.stem());
    if (std::ranges::count(readable, file) > 0)
      set.readers_[name] = [file] { return read_npy(file); };
  }
  std::ranges::sort(set.unread_);
  return set;
}

ArraySet ArraySet::of_hdf5(const Hdf5Contents& contents) {
  ArraySet set;
  set.stored_bytes_ = contents.file_size;
  set.is_saved_dataset_ = contents.is_ours();
  for (const auto& entry : contents.unreadable)
    set.readers_[set.unread_.emplace_back(entry.first)] = [&entry]() -> Array {
      fail("{}", entry.second);
    };
  for (const auto& entry : contents.arrays)
    set.readers_[set.unread_.emplace_back(entry.first)] = [&entry] { return entry.second; };
  return set;
}

const std::function<Array()>& ArraySet::take(const std::string& name) {
  if (!has(name) && !pickled_.empty())
    fail("it has no array '{}', but has {}, pickled: {}", name, comma_separated(pickled_),
         kHowToUnpickle);
  if (!has(name))
    fail("it has no array '{}'{}{}", name, unread_.empty() ? "" : ", but has ",
         comma_separated(unread()));
  std::erase(unread_, name);
  return readers_.at(name);
}

std::vector<std::string> ArraySet::unread() const {
  std::vector<std::string> names;
  std::ranges::transform(unread_, std::back_inserter(names), printable);
  return names;
}

SparseMatrix ArraySet::read_sparse(const std::string& prefix) {
  const auto integers = [&](const char* name) {
    return read(prefix + name, [](const Array& array) {
      if (!is_integer(array.numbers().dtype()))
        fail("it holds {}, not integers", to_string(array.tensor.dtype()));
      return array.tensor.to_vector<int64_t>();
    });
  };
  const std::string format =
      has(prefix + "format")
          ? read(prefix + "format", [](const Array& array) { return comma_separated(array.texts); })
          : "csr";
  if (format != "csr" && format != "csc" && format != "coo")
    fail("its sparse format is {}, but only csr, csc and coo are read", in_quotes(format));
  std::erase(unread_, "_is_array");
  const std::vector<int64_t> shape = integers("shape");
  if (shape.size() != 2) fail("its {}shape has {} sizes, not 2", prefix, shape.size());
  const auto values =
      read(prefix + "data", [](const Array& array) { return array.numbers().to_vector<float>(); });
  std::vector<int64_t> major = integers(format == "coo" ? "row" : "indptr");
  const std::vector<int64_t> minor = integers(format == "coo" ? "col" : "indices");
  if (format != "coo") {
    const std::vector<int64_t> starts = std::exchange(major, {});
    if (starts.empty() || std::ssize(starts) - 1 != shape[format == "csr" ? 0 : 1] ||
        starts.front() != 0 || starts.back() != std::ssize(minor) ||
        !std::ranges::is_sorted(starts)) {
      fail("its {0}indptr does not fit its {0}shape and {0}indices", prefix);
    }
    for (int64_t line = 1; line < std::ssize(starts); ++line) major.resize(starts[line], line - 1);
  }
  if (major.size() != values.size() || minor.size() != values.size())
    fail("its {}data and their indices differ in number", prefix);
  return concerning(fmt::format("array '{}data'", prefix), [&] {
    SparseMatrix matrix(shape[0], shape[1]);
    for (size_t i = 0; i < values.size(); ++i)
      format == "csc" ? matrix.add(minor[i], major[i], values[i])
                      : matrix.add(major[i], minor[i], values[i]);
    return matrix;
  });
}

}  // namespace edgefuse::detail
