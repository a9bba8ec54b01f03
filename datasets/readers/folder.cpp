// Tells a folder's layout from its files.

#include <algorithm>
#include <array>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/datasets/formats/zip_archive.h>
#include <edgefuse/datasets/readers/readers.h>

namespace edgefuse::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::array kTableExtensions{".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz"};

fs::path table_in(const fs::path& folder, const std::string& stem) {
  for (const char* extension : kTableExtensions) {
    if (fs::path file = child_in_any_case(folder, stem + extension); is_file(file)) return file;
  }
  return {};
}

Dataset read_folder_as(const fs::path& folder, const std::string& shown,
                       const LoadOptions& options) {
  if (const fs::path edges = table_in(folder, "edges"); !edges.empty())
    return read_nodes_and_edges(table_in(folder, "nodes"), edges, options);
  return concerning(shown, [&] {
    if (auto data = read_ogb(folder, shown, options)) return *data;
    if (auto data = read_tu(folder, options)) return *data;
    if (auto arrays = ArraySet::of_folder(folder); !arrays.unread().empty())
      return read_arrays(arrays, shown, options);
    fail(
        "it is a folder with no edges.csv, no .npy files, and no set of OGB or TU. If it holds "
        "Planetoid's files, give it as --data-dir, and the data set by name");
  });
}

// Of the layout that read_folder_as() would choose.
std::vector<fs::path> files_of_layout(const fs::path& folder) {
  if (const fs::path edges = table_in(folder, "edges"); !edges.empty())
    return {table_in(folder, "nodes"), edges};
  if (auto files = ogb_files(folder); !files.empty()) return files;
  if (auto files = tu_files(folder); !files.empty()) return files;
  return ArraySet::files_in(folder);
}

}  // namespace

Dataset read_folder(const fs::path& folder, const LoadOptions& options) {
  return read_folder_as(folder, folder, options);
}

// TU and OGB publish each set as a folder in a zip archive.
Dataset read_zipped_folder(const fs::path& path, const LoadOptions& options) {
  const TemporaryFolder unpacked;
  fs::path root;
  concerning(path, [&] {
    const ZipArchive archive(path);
    for (const fs::path name : archive.names()) {
      if (!name.has_filename() || *name.begin() == "__MACOSX") continue;
      if (name.is_absolute() || std::ranges::count(name, "..") > 0)
        fail("its member {} lies outside it", in_quotes(name.string()));
      const fs::path top = name.has_parent_path() ? *name.begin() : ".";
      root = root.empty() || root == top ? top : ".";
      write_file_atomically(unpacked.path() / name, archive.read(name));
    }
  });
  return read_folder_as(unpacked.path() / root, path, options);
}

std::vector<fs::path> data_files_in(const fs::path& folder) {
  if (std::error_code ignored; !fs::is_directory(folder, ignored)) return {};
  std::vector<fs::path> files = concerning(folder, [&] { return files_of_layout(folder); });
  for (const std::string extension : kTableExtensions)
    files.insert(files.end(), {folder / ("nodes" + extension), folder / ("edges" + extension)});
  std::erase(files, fs::path());
  return files;
}

}  // namespace edgefuse::detail
