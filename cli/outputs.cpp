#include <algorithm>
#include <filesystem>

#include <fmt/ranges.h>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/readers/readers.h>

#include "commands.h"

namespace edgefuse::cli {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> inputs_of(const Arguments& arguments) {
  const DataFlags& data = arguments.data;
  const TrainedFlags& trained = arguments.trained;
  std::vector<fs::path> inputs = detail::data_files_in(data.dataset);
  inputs.insert(inputs.end(), {data.dataset, data.nodes, data.edges, trained.checkpoint,
                               trained.weights, trained.pairs});
  if (data.options.columns.label.size() == 1)
    inputs.emplace_back(data.options.columns.label.front());
  std::error_code ignored;
  std::erase_if(inputs,
                [&](const fs::path& input) { return !fs::is_regular_file(input, ignored); });
  return inputs;
}

void check_extension(const Output& output) {
  static const std::vector<std::string_view> known{
      ".csv",  ".txt", ".tsv",         ".json", ".xlsx", ".parquet", ".gz",  ".zip",
      ".npy",  ".npz", ".h5",          ".hdf5", ".pt",   ".pth",     ".pkl", ".onnx",
      ".html", ".svg", ".safetensors", ".png",  ".jpg",  ".pdf"};
  const std::string extension = detail::lowercase(fs::path(output.file).extension().string());
  if (output.extensions.empty() || std::ranges::count(output.extensions, extension) > 0 ||
      std::ranges::count(known, extension) == 0)
    return;
  fail("cannot write {} in that format: end its name in {}{}{}", output.file,
       fmt::join(output.extensions, " or "), output.advice.empty() ? "" : ". ", output.advice);
}

}  // namespace

void check_outputs(const std::vector<Output>& outputs, const Arguments& arguments) {
  std::vector<fs::path> taken = inputs_of(arguments);
  std::error_code ignored;
  for (const Output& output : outputs) {
    const std::string& file = output.file;
    if (file.empty()) continue;
    detail::check_writable(file);
    for (const fs::path& other : taken) {
      if (fs::weakly_canonical(fs::absolute(file), ignored) ==
          fs::weakly_canonical(fs::absolute(other), ignored)) {
        fail("cannot write {}: this command reads it, or writes something else there", file);
      }
    }
    check_extension(output);
    taken.emplace_back(file);
  }
}

}  // namespace edgefuse::cli
