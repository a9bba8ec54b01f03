#pragma once

// Weights as .safetensors files, under the names that PyG gives them.

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <edgefuse/layers/models/models.h>

namespace edgefuse {

/// Pairs of an old and a new part of a name, such as {"encoder.first", "convs.0"}. Parts end at
/// dots.
using Renames = std::vector<std::pair<std::string, std::string>>;

/// Parameters and buffers. A built-in model's settings go into the file's metadata.
void save_weights(const Module& model, const std::filesystem::path& path);

/// Fills every parameter and buffer. Throws, having changed none, with a list of each tensor that
/// is missing, extra or of another shape. The usual other spellings of a name need no renaming.
void load_weights(Module& model, const std::filesystem::path& path, const Renames& renames = {});

/// Whether a file and a model must have the same tensors, as PyTorch's `strict`.
enum class Load : uint8_t { All, Matching };

struct LoadReport {
  std::vector<std::string> missing;  ///< The model's tensors that kept their values.
  std::vector<std::string> extra;    ///< The file's that were not used.
};
/// With Matching, fills the tensors that both have. One of another shape is still an error, and so
/// is having none in common.
LoadReport load_weights(Module& model, const std::filesystem::path& path, Load which,
                        const Renames& renames = {});

/// What is known of a model besides its tensors. What they contradict is an error.
struct ModelHints {
  std::optional<Architecture> architecture;
  /// As in ModelOptions. A Transformer's tensors do not show its heads, so give those.
  std::optional<int64_t> hidden, heads, out_heads, layers;
  std::optional<Activation> activation;
  bool activate_output = false;
  Renames renames;
  /// No tensor shows these. APPNP's tensors are an MLP's, so give that architecture too.
  std::optional<int64_t> hops;
  std::optional<double> alpha;
  std::optional<Aggregation> pooling, aggr;
  std::optional<bool> add_self_loops, normalize;
  std::optional<double> negative_slope;
  /// A safetensors file of the model's `x`, `edge_index` and `output`, and any `edge_weight` or
  /// `edge_attr`. The options that nothing else gives are those that reproduce it.
  std::filesystem::path sample;
  /// As in ModelOptions. The tensors show a norm that has weights, and the Cat and LSTM kinds of
  /// `jk`.
  std::optional<Norm> norm;
  std::optional<Jump> jk;
  bool residual = false;
};

/// The built-in model whose weights the file holds, on the CPU and in evaluation mode. Its
/// sizes are read from the tensors. What those cannot show, such as the activation, comes from the
/// hints, the file's metadata or a sample. With only an architecture to go by, it takes the
/// defaults and prints them; with nothing, it throws. An exported model needs no hints.
std::unique_ptr<ConvStack> load_model(const std::filesystem::path& path,
                                      const ModelHints& hints = {});

}  // namespace edgefuse
