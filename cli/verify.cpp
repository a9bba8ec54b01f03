#include <cmath>
#include <stdexcept>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/safetensors.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/readers/array_values.h>

#include "commands.h"
#include "json.h"
#include "trained_model.h"

namespace edgefuse::cli {
namespace {

struct Sample {
  Dataset data;
  Tensor output;
};

Sample read_sample(const std::string& path) {
  const TensorFile file = read_safetensors(path);
  return detail::concerning(path, [&] {
    const auto read = [&](const std::string& name, const auto& interpret, const auto&... sizes) {
      if (!file.tensors.contains(name))
        fail("it has no tensor '{}'; a sample holds x, edge_index and output", name);
      return detail::concerning(name, [&] { return interpret(file.tensors.at(name), sizes...); });
    };
    Sample sample{{.name = path, .x = read("x", detail::as_features)},
                  read("output", detail::as_features)};
    Dataset& data = sample.data;
    data.graph = read("edge_index", detail::as_graph, data.num_nodes());
    if (file.tensors.contains("edge_weight"))
      data.edge_weight = read("edge_weight", detail::as_edge_weights, data.graph.num_edges());
    if (file.tensors.contains("edge_attr"))
      data.edge_attr = read("edge_attr", detail::as_edge_features, data.graph.num_edges());
    return sample;
  });
}

double largest(const Tensor& values) {
  return where(eq(values, values), abs(values), HUGE_VAL).flatten().max(0).item();
}

// What tensors cannot show is what is most often wrong.
std::string advice(const Sample& sample, const Arguments& arguments, double limit) {
  ModelFlags flags = arguments.model;
  for (const Activation activation :
       {Activation::ReLU, Activation::ELU, Activation::LeakyReLU, Activation::Tanh}) {
    if (arguments.trained.weights.empty()) break;
    flags.activation = activation;
    const Tensor logits = predict(*TrainedModel(arguments.trained, flags).model, sample.data);
    if (largest(logits - sample.output) <= limit)
      return fmt::format("They agree with --activation {}", to_string(activation));
    if (largest(log_softmax(logits, 1) - sample.output) <= limit) {
      return fmt::format("With --activation {} they agree after log_softmax: export the logits",
                         to_string(activation));
    }
  }
  return "Check --activate-output, a Transformer's --heads, the layers' options, and that the "
         "sample was made in eval mode";
}

}  // namespace

void verify(const Arguments& arguments) {
  const Device device = arguments.run.start();
  const TrainedModel trained(arguments.trained, arguments.model);
  Sample sample = read_sample(arguments.trained.sample);
  trained.fit_to(sample.data);
  const Tensor outputs =
      trained.outputs(sample.data.to(device), arguments.run.compile, arguments.trained.kernels)
          .to(Device::cpu());
  if (outputs.shape() != sample.output.shape())
    fail("the model gives {}, but the sample's output is {}", to_string(outputs.shape()),
         to_string(sample.output.shape()));

  const double error = largest(outputs - sample.output);
  const double scale = largest(sample.output);
  const double limit = arguments.trained.tolerance * scale;
  const double same =
      eq(outputs.argmax(1), sample.output.argmax(1)).to(DType::Float64).mean().item();
  if (arguments.json) {
    print_json({{"model", to_string(trained.model->architecture())},
                {"max_error", error},
                {"relative_error", error / scale},
                {"same_predictions", same},
                {"agree", error <= limit}});
  } else {
    fmt::print(
        "{}: the largest error is {:.2g}, or {:.2g} of the largest output; {:.1f}% of predictions "
        "are the same\n",
        to_string(trained.model->architecture()), error, error / scale, 100 * same);
  }
  if (error <= limit) return;
  throw std::runtime_error(fmt::format("the outputs differ by more than {} of the largest. {}",
                                       arguments.trained.tolerance,
                                       advice(sample, arguments, limit)));
}

}  // namespace edgefuse::cli
