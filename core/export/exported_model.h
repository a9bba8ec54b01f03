#pragma once

#include <filesystem>

#include <edgefuse/core/io/safetensors.h>
#include <edgefuse/core/module/module.h>

namespace edgefuse {

namespace detail {
struct SavedProgram;
}

/// Tensors by name. A compiled function takes and returns them.
using TensorDict = std::map<std::string, Tensor>;

/// What edgefuse.export, export_model() or export_function() wrote, for inference. It runs as any
/// module does: eagerly, under compile(), or in a Predictor.
class ExportedModel : public GraphModule {
 public:
  /// Onto the CPU. It runs the file's sample, so that a faulty program is refused at once.
  explicit ExportedModel(const std::filesystem::path& path);
  /// The same for a file that has been read. Errors begin with `source`.
  ExportedModel(const TensorFile& file, const std::string& source);

  /// Needs each input, and no other. Rows may be any number, unless the model fixed them.
  TensorDict operator()(const TensorDict& inputs);
  using Module::operator();
  /// For a model with one output, of x, edge_index, and any edge_weight and edge_attr.
  Tensor forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                 const Tensor& edge_attr, const Membership& batch) override;
  using GraphModule::forward;

  /// Where to() has put it, even if it has no weights.
  Device device() const { return anchor_.device(); }

  /// The example that it was exported on, and what the original model gave. On the CPU.
  const TensorDict& sample_inputs() const { return inputs_; }
  const TensorDict& sample_outputs() const { return outputs_; }
  /// The largest error of any of these outputs for the sample, over the largest entry of that one.
  double sample_error(const TensorDict& outputs) const;

 private:
  std::shared_ptr<const detail::SavedProgram> program_;
  TensorDict weights_, inputs_, outputs_;
  Tensor anchor_;
};

}  // namespace edgefuse
