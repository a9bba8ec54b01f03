#include <array>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/datasets/detail/labelled.h>
#include <edgefuse/datasets/formats/torch_file.h>
#include <edgefuse/datasets/readers/array_values.h>
#include <edgefuse/datasets/readers/ogb_folder.h>
#include <edgefuse/datasets/text/number_table.h>

namespace edgefuse::detail::ogb {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSplitDict = "split_dict.pt";
constexpr std::array kSplitParts{std::pair{"train", &Dataset::train},
                                 std::pair{"valid", &Dataset::val},
                                 std::pair{"test", &Dataset::test}};

Tensor indices_in(const fs::path& file, const char* key) try {
  return read_torch_indices(file, key);
} catch (const Error& error) {
  fail(
      "{}: {}. Load it with torch.load, and save each part as train.csv, valid.csv and test.csv in "
      "its place, with one index a line",
      file.filename().string(), error.what());
}

/// Undefined if there is no such part. As in OGB, the dict wins over tables.
Tensor listed_rows(const fs::path& scheme, const char* name, int version) {
  if (version > 1 && is_file(scheme / kSplitDict)) return indices_in(scheme / kSplitDict, name);
  if (const fs::path table = csv_file(scheme / name); !table.empty())
    return read_number_table(table, DType::Int64);
  const fs::path own = scheme / fmt::format("{}.pt", name);
  return version > 1 && is_file(own) ? indices_in(own, nullptr) : Tensor();
}

}  // namespace

std::vector<fs::path> split_files(const fs::path& scheme) {
  std::vector files{scheme / kSplitDict};
  for (const auto& [name, split] : kSplitParts)
    files.insert(files.end(), {csv_file(scheme / name), scheme / fmt::format("{}.pt", name)});
  return files;
}

void read_split(const fs::path& scheme, Dataset& data, const Tensor& labels_as_written) {
  const int version = data.preprocessing.version;
  const int64_t rows = labelled_rows(data).second;
  for (const auto& [name, split] : kSplitParts) {
    const Tensor listed = listed_rows(scheme, name, version);
    if (!listed.defined()) continue;
    data.*split = concerning(fmt::format("the split {}", name), [&] {
      return as_split(scatter(ones({listed.numel()}), listed.flatten(), rows, Aggregation::Max),
                      data, labels_as_written);
    });
  }
  if (version > 1 && !data.train.defined() && !data.val.defined() && !data.test.defined() &&
      !fs::is_empty(scheme)) {
    fail("split/{} holds no split that can be read: it needs train.csv, valid.csv and test.csv",
         scheme.filename().string());
  }
}

}  // namespace edgefuse::detail::ogb
