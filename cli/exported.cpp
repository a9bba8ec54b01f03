#include "exported.h"

#include <algorithm>
#include <stdexcept>

#include <edgefuse/compile/compile.h>
#include <edgefuse/compile/serve/array_views.h>
#include <edgefuse/core/export/exported_model.h>
#include <edgefuse/core/export/program_file.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/tensor_impl.h>

#include "json.h"
#include "trained_model.h"

namespace edgefuse::cli {
namespace {

TensorDict on(Device device, TensorDict tensors) {
  for (auto& [name, tensor] : tensors) tensor = tensor.to(device);
  return tensors;
}

TensorDict by_shipped_kernels(ExportedModel& model, const TensorDict& inputs,
                              const std::string& kernels) {
  if (model.device().is_cuda()) fail("--kernels are for the CPU: add --device cpu");
  std::vector<NamedArray> arrays;
  for (const auto& [name, input] : inputs) {
    const auto [rows, columns] = detail::as_a_matrix(input.shape(), {});
    arrays.push_back(
        {name, detail::on_the_host(detail::address(input), input.dtype(), rows, columns)});
  }
  Predictor::Context context(Predictor(model, {.kernels = kernels}), {.threads = num_threads()});
  context.run(arrays);
  TensorDict results;
  for (const auto& [name, example] : model.sample_outputs()) {
    const ArrayView view = context.result(name);
    Shape shape = example.shape();
    if (!shape.empty()) shape[0] = view.rows;
    if (shape.size() > 1)
      shape[1] = view.columns / std::max<int64_t>(detail::extent(shape, 2, example.dim()), 1);
    results[name] = detail::borrowed(view).clone().reshape(shape);
  }
  return results;
}

}  // namespace

bool is_exported(const std::string& weights) {
  return !weights.empty() && detail::has_a_program(read_safetensors(weights));
}

void run_exported(const Arguments& arguments) {
  const TrainedFlags& files = arguments.trained;
  check_outputs({{arguments.out, {".safetensors"}}}, arguments);
  const Device device = arguments.run.start();
  ExportedModel model(files.weights);
  model.to(device);
  TensorDict inputs = read_safetensors(files.inputs).tensors;
  // Reading has widened those of 16 bits.
  for (const auto& [name, example] : model.sample_inputs()) {
    if (is_half(example.dtype()) && inputs.contains(name))
      inputs[name] = inputs[name].to(example.dtype());
  }
  const TensorDict results = files.kernels.empty()
                                 ? compile(model, arguments.run.compile)(on(device, inputs))
                                 : by_shipped_kernels(model, inputs, files.kernels);
  write_safetensors(arguments.out, {results});
}

// A model of x and edge_index can be served in both ways, each with kernels of its own.
void ship_exported_kernels(const TrainedFlags& files) {
  const std::unique_ptr<ConvStack> model = load_model(files.weights);
  Predictor(model->exported()).save_kernels(files.kernels);
  if (model->in_channels() == 0) return;
  const PredictorOptions options{model->options().needs_edge_weights, model->options().edge_dim};
  Predictor(*model, model->in_channels(), options).save_kernels(files.kernels);
}

void verify_exported(const Arguments& arguments, Device device) {
  const TrainedFlags& files = arguments.trained;
  if (!files.sample.empty() || !files.kernels.empty())
    fail("an exported model is checked on its own sample, with no --sample or --kernels");
  ExportedModel model(files.weights);
  model.to(device);
  const TensorDict inputs = on(device, model.sample_inputs());
  const double error = model.sample_error(compile(model, arguments.run.compile)(inputs));
  if (arguments.json) {
    print_json(
        {{"model", "exported"}, {"relative_error", error}, {"agree", error <= files.tolerance}});
  } else {
    fmt::print("exported: the largest error is {:.2g} of the largest output\n", error);
  }
  if (error > files.tolerance)
    throw std::runtime_error(
        fmt::format("the outputs differ by more than {} of the largest", files.tolerance));
}

}  // namespace edgefuse::cli
