#include <algorithm>
#include <cmath>
#include <limits>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/export/exported_model.h>
#include <edgefuse/core/export/replay.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/graph/edge_values.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/tensor_impl.h>

namespace edgefuse {
namespace {

std::string names_of(const TensorDict& tensors) {
  std::vector<std::string> names;
  for (const auto& [name, tensor] : tensors) names.push_back(detail::in_quotes(name));
  return detail::comma_separated(names);
}

// Files hold 16-bit tensors widened.
Tensor as_declared(const Tensor& tensor, const std::string& dtype) {
  for (const DType half : {DType::Float16, DType::BFloat16}) {
    if (dtype == to_string(half)) return tensor.to(half);
  }
  return tensor;
}

}  // namespace

ExportedModel::ExportedModel(const std::filesystem::path& path)
    : ExportedModel(read_safetensors(path), path.string()) {}

ExportedModel::ExportedModel(const TensorFile& file, const std::string& source) {
  constexpr int64_t kAlwaysAllowed = 1 << 20, kMostGrowth = 4096;
  detail::concerning(source, [&] {
    program_ = std::make_shared<detail::SavedProgram>(detail::program_of(file));
    int64_t elements = 0;
    for (const auto& [name, tensor] : file.tensors) {
      elements += tensor.numel();
      if (name.starts_with(detail::kSampleInput)) {
        inputs_[name.substr(detail::kSampleInput.size())] = tensor;
      } else if (name.starts_with(detail::kSampleOutput)) {
        outputs_[name.substr(detail::kSampleOutput.size())] = tensor;
      } else {
        weights_[name] = is_floating(tensor.dtype())
                             ? parameter(name, tensor).set_requires_grad(false)
                             : buffer(name, tensor);
      }
    }
    for (const detail::SavedOp& step : program_->ops) {
      if (detail::is_an_input(step) && inputs_.contains(step.text))
        inputs_[step.text] = as_declared(inputs_[step.text], step.dtype);
    }
    sample_error(detail::replay(
        *program_, {inputs_, nullptr, weights_, kAlwaysAllowed + kMostGrowth * elements}));
  });
  anchor_ = buffer("edgefuse.device", zeros({1}, {DType::Bool}));
  eval();
}

TensorDict ExportedModel::operator()(const TensorDict& inputs) {
  const Scope scope(*this);
  for (const auto& [name, tensor] : inputs) {
    if (!inputs_.contains(name))
      fail("the model has no input {}, but only {}", detail::in_quotes(name), names_of(inputs_));
  }
  return detail::replay(*program_, {inputs, nullptr, weights_});
}

Tensor ExportedModel::forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                              const Tensor& edge_attr, const Membership& batch) {
  if (outputs_.size() != 1 || batch.num_graphs() > 1)
    fail("the model takes {} and gives {}: call it with a TensorDict", names_of(inputs_),
         names_of(outputs_));
  detail::refuse_unread("this exported model",
                        inputs_.contains("edge_weight") ? Tensor() : edge_weight,
                        inputs_.contains("edge_attr") ? Tensor() : edge_attr);
  if (!graph.bipartite() && !graph.targets().has_a_row_for_each_segment(x))
    fail("x needs a row for each of the graph's {} nodes, but is {}",
         to_string(graph.targets().segment_rows()), to_string(detail::dims_of(x)));
  const TensorDict inputs{{"x", x}, {"edge_weight", edge_weight}, {"edge_attr", edge_attr}};
  return detail::replay(*program_, {inputs, &graph, weights_}).begin()->second;
}

double ExportedModel::sample_error(const TensorDict& outputs) const {
  if (names_of(outputs) != names_of(outputs_))
    fail("the sample has the outputs {}, and not {}", names_of(outputs_), names_of(outputs));
  double worst = 0;
  for (const auto& [name, expected] : outputs_) {
    if (outputs.at(name).shape() != expected.shape())
      fail("the output {} is {}, but the sample's is {}", detail::in_quotes(name),
           to_string(outputs.at(name).shape()), to_string(expected.shape()));
    const std::vector<double> own = outputs.at(name).to_vector<double>(),
                              wanted = expected.to_vector<double>();
    double error = 0, scale = std::numeric_limits<double>::min();
    for (size_t i = 0; i < own.size(); ++i) {
      if (std::isfinite(wanted[i])) scale = std::max(scale, std::abs(wanted[i]));
      if (own[i] == wanted[i] || (std::isnan(own[i]) && std::isnan(wanted[i]))) continue;
      error =
          std::isnan(own[i] - wanted[i]) ? HUGE_VAL : std::max(error, std::abs(own[i] - wanted[i]));
    }
    worst = std::max(worst, error / scale);
  }
  return worst;
}

}  // namespace edgefuse
