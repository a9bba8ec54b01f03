#include "parsers/targets.h"

#include <algorithm>
#include <fstream>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/error.h>
#include <edgefuse/core/export/exported_model.h>
#include <edgefuse/core/export/program_file.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/io/safetensors.h>
#include <edgefuse/datasets/formats/matrix_market.h>
#include <edgefuse/datasets/formats/npy.h>
#include <edgefuse/datasets/formats/pickled_arrays.h>
#include <edgefuse/datasets/load.h>

namespace edgefuse::testing {
namespace {

namespace fs = std::filesystem;

/// A folder of nothing but these files, of which those left without a part are missing.
fs::path folder_of(std::string_view bytes, std::initializer_list<const char*> names) {
  static const detail::TemporaryFolder folder;
  for (const auto& entry : fs::directory_iterator(folder.path())) fs::remove(entry);
  for (const char* name : names) {
    const std::string_view part = names.size() == 1 ? bytes : bytes.substr(0, bytes.find('\0'));
    bytes.remove_prefix(std::min(part.size() + 1, bytes.size()));
    if (!part.empty()) std::ofstream(folder.path() / name, std::ios::binary) << part;
  }
  return folder.path();
}

void pickle(std::string_view bytes) {
  try {
    detail::unpickle_matrix(bytes);
  } catch (const OutOfMemory&) {
    throw;
  } catch (const Error&) {
    detail::unpickle_neighbours(bytes);
  }
}

void npy(std::string_view bytes) {
  detail::decode_npy(bytes.size(), [&](std::span<char> buffer) {
    std::copy_n(bytes.begin(), buffer.size(), buffer.begin());
    bytes.remove_prefix(buffer.size());
  });
}

void csv(std::string_view bytes) {
  summarize(load_dataset(folder_of(bytes, {"edges.csv", "nodes.csv"})));
}

void safetensors(std::string_view bytes) {
  read_safetensors(folder_of(bytes, {"weights"}) / "weights");
}

// The bytes are the program alone, so that no checksum stops them.
void program(std::string_view bytes) {
  const TensorFile file{
      {{"sample.input.x", ones({3, 2})},
       {"sample.input.edge_index", tensor<int64_t>({0, 1, 1, 2, 2, 1, 0, 2}, {2, 4})},
       {"weight", ones({2, 2})},
       {"sample.output.output", ones({3, 2})}}};
  const ExportedModel model(detail::with_program(file, std::string(bytes)), "the file");
}

void matrix_market(std::string_view bytes) {
  const detail::SparseMatrix matrix = detail::parse_matrix_market(bytes);
  bytes.size() % 2 == 0 ? matrix.dense() : matrix.edges().values;
}

void tu(std::string_view bytes) {
  summarize(load_dataset(
      folder_of(bytes, {"T_A.txt", "T_graph_indicator.txt", "T_graph_labels.txt",
                        "T_node_labels.txt", "T_node_attributes.txt", "T_edge_labels.txt",
                        "T_edge_attributes.txt", "T_graph_attributes.txt"})));
}

}  // namespace

const std::map<std::string, ParserTarget>& parser_targets() {
  static const std::map<std::string, ParserTarget> all{{"pickle", pickle},
                                                       {"npy", npy},
                                                       {"csv", csv},
                                                       {"safetensors", safetensors},
                                                       {"matrix_market", matrix_market},
                                                       {"program", program},
                                                       {"tu", tu}};
  return all;
}

}  // namespace edgefuse::testing
