#pragma once

#include <functional>

#include <edgefuse/core/export/exported_model.h>

namespace edgefuse {

/// What a model is called with. It goes into the file as its sample, so keep it small.
struct ExportExample {
  Tensor x;
  Graph graph;
  Tensor edge_weight, edge_attr;
};

/// Writes the model's program, in evaluation mode, and its weights as one .safetensors file, which
/// load_model() and ExportedModel read. It serves graphs of any size. What cannot be exported, such
/// as a custom op or a random one, is refused by name.
void export_model(Module& model, const ExportExample& example, const std::filesystem::path& path);

/// The same for any function of named tensors, which may build graphs and take gradients. What it
/// closes over becomes its weights. Rows may vary, as may the columns of [2, n] integers.
void export_function(const std::function<TensorDict(const TensorDict&)>& function,
                     const TensorDict& example, const std::filesystem::path& path);

}  // namespace edgefuse
