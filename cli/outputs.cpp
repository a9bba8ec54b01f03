#include <algorithm>
#include <filesystem>

#include <fmt/ranges.h>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/formats/hdf5.h>
#include <edgefuse/datasets/readers/readers.h>
#include <edgefuse/train/checkpoint/checkpoint_writer.h>

#include "commands.h"

namespace edgefuse::cli {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> named_inputs(const Arguments& arguments, std::vector<fs::path> inputs) {
  const DataFlags& data = arguments.data;
  const TrainedFlags& trained = arguments.trained;
  inputs.insert(inputs.end(), {data.dataset, trained.checkpoint, trained.weights, trained.inputs,
                               trained.pairs, trained.sample});
  for (const std::string& file : data.table_files()) inputs.emplace_back(file);
  if (data.options.columns.label.size() == 1)
    inputs.emplace_back(data.options.columns.label.front());
  std::error_code ignored;
  std::erase_if(inputs,
                [&](const fs::path& input) { return !fs::is_regular_file(input, ignored); });
  return inputs;
}

bool is_among(const fs::path& file, const std::vector<fs::path>& others) {
  const auto place_of = [](const fs::path& path) {
    std::error_code ignored;
    return fs::weakly_canonical(fs::absolute(path), ignored);
  };
  return std::ranges::count(others, place_of(file), place_of) > 0;
}

void check_extension(const Output& output) {
  static const std::vector<std::string_view> known{
      ".csv",         ".txt", ".tsv",  ".json", ".xlsx", ".parquet", ".gz",   ".zip",  ".npy",
      ".npz",         ".h5",  ".hdf5", ".pt",   ".pth",  ".pkl",     ".onnx", ".html", ".svg",
      ".safetensors", ".png", ".jpg",  ".pdf",  ".xls",  ".jsonl",   ".mtx",  ".mat",  ".feather"};
  const std::string extension = detail::lowercase(fs::path(output.file).extension().string());
  if (output.extensions.empty() || std::ranges::count(output.extensions, extension) > 0 ||
      std::ranges::count(known, extension) == 0)
    return;
  fail("cannot write {} in that format: end its name in {}{}{}", output.file,
       fmt::join(output.extensions, " or "), output.advice.empty() ? "" : ". ", output.advice);
}

}  // namespace

void check_outputs(const std::vector<Output>& outputs, const Arguments& arguments,
                   const std::vector<fs::path>& other_inputs) {
  const std::vector<fs::path> of_data_set = detail::data_files_in(arguments.data.dataset);
  std::vector<fs::path> taken = named_inputs(arguments, other_inputs);
  for (const Output& output : outputs) {
    const std::string& file = output.file;
    if (file.empty()) continue;
    if (file == "-") fail("for standard output, give /dev/stdout in place of -");
    if (is_among(file, taken))
      fail("cannot write {}: this command reads it, or writes something else there", file);
    if (is_among(file, of_data_set))
      fail("cannot write {}: this command reads it as part of {}, if it is there", file,
           arguments.data.dataset);
    detail::check_writable(file);
    check_extension(output);
    if (output.is_checkpoint) {
      detail::check_checkpoint_target(file);
    } else if (detail::is_checkpoint(file)) {
      fail("cannot write {}: it holds a trained model. Move that, or choose another name", file);
    }
    taken.emplace_back(file);
  }
}

}  // namespace edgefuse::cli
