#include <algorithm>

#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/datasets/readers/array_set.h>
#include <edgefuse/datasets/readers/ogb_folder.h>
#include <edgefuse/datasets/text/number_table.h>

namespace edgefuse::detail::ogb {

namespace fs = std::filesystem;

fs::path csv_file(const fs::path& stem) {
  for (const char* extension : {".csv.gz", ".csv"}) {
    if (fs::path file = stem.string() + extension; is_file(file)) return file;
  }
  return {};
}

Folder::Folder(const fs::path& folder)
    : root_(fs::is_directory(folder / "raw") ? folder : folder / ".."),
      raw_(root_ == folder ? folder / "raw" : folder) {}

bool Folder::has_several_node_types() const { return fs::is_directory(raw_ / "relations"); }

bool Folder::is_archived(const Part& part) const { return is_file(raw_ / part.archive); }

fs::path Folder::file(const Part& part) const {
  return is_archived(part) ? raw_ / part.archive : csv_file(raw_ / part.table);
}

bool Folder::has(const Part& part) const {
  if (!is_archived(part)) return !file(part).empty();
  return concerning(part.archive, [&] { return ArraySet::of_npz(file(part)).has(part.array); });
}

Tensor Folder::read(const Part& part, DType dtype, std::optional<int64_t> rows) const {
  if (!has(part)) return {};
  if (!is_archived(part)) return read_number_table(file(part), dtype, rows);
  return concerning(part.archive, [&] {
    return ArraySet::of_npz(file(part)).read(part.array, [&](const Array& found) {
      return found.numbers().to(dtype);
    });
  });
}

std::vector<fs::path> Folder::split_schemes() const {
  std::vector<fs::path> schemes;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(root_ / "split", ignored)) {
    if (entry.is_directory()) schemes.push_back(entry.path());
  }
  std::ranges::sort(schemes);
  return schemes;
}

}  // namespace edgefuse::detail::ogb
