#include <stdexcept>

#include <fmt/ranges.h>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/weights/infer_model.h>
#include <edgefuse/layers/weights/unseen_options.h>

#include "commands.h"
#include "exported.h"
#include "json.h"
#include "trained_model.h"

namespace edgefuse::cli {
namespace {

using detail::largest_magnitude;

// The sample is what is being checked, so the model is not chosen by it.
TrainedModel model_to_check(const Arguments& arguments) {
  TrainedFlags files = arguments.trained;
  files.sample.clear();
  ModelFlags flags = arguments.model;
  if (!files.weights.empty() && !flags.architecture) {
    const detail::SavedWeights saved = detail::read_weights(files.weights);
    if (!saved.settings.contains("model")) {
      flags.architecture = detail::concerning(files.weights, [&] {
        return detail::architecture_of(saved.tensors, hints_from(files, flags));
      });
    }
  }
  return {files, flags};
}

// What tensors cannot show is what is most often wrong.
std::string advice(const detail::Sample& sample, const Arguments& arguments) {
  if (!arguments.trained.weights.empty()) {
    detail::SavedWeights saved = detail::read_weights(arguments.trained.weights);
    ModelHints hints = hints_from(arguments.trained, arguments.model);
    saved.settings.erase("activation");
    hints.activation.reset();
    const auto matches = detail::models_matching(sample, saved, hints, arguments.trained.tolerance);
    if (!matches.empty()) {
      const auto& [model, after_log_softmax] = matches.front();
      const std::vector<std::string> flags = detail::assumed_flags(*model, saved, hints);
      return fmt::format("They agree with {}{}", fmt::join(flags, " "),
                         after_log_softmax ? " after log_softmax: export the logits" : "");
    }
  }
  return "Check --activate-output, the layers' options, and that the sample was made in eval mode";
}

}  // namespace

void verify(const Arguments& arguments) {
  const Device device = arguments.run.start();
  if (is_exported(arguments.trained.weights)) return verify_exported(arguments, device);
  if (arguments.trained.sample.empty())
    fail("--sample is required, unless the model was exported with its program");
  const TrainedModel trained = model_to_check(arguments);
  const detail::Sample sample = detail::read_sample(arguments.trained.sample);
  Dataset data{.name = arguments.trained.sample,
               .x = sample.x,
               .graph = sample.graph,
               .edge_weight = sample.edge_weight,
               .edge_attr = sample.edge_attr};
  trained.fit_to(data);
  const Tensor outputs =
      trained.outputs(data.to(device), arguments.run.compile, arguments.trained.kernels)
          .to(Device::cpu());
  if (outputs.shape() != sample.output.shape())
    fail("the model gives {}, but the sample's output is {}", to_string(outputs.shape()),
         to_string(sample.output.shape()));

  const double error = largest_magnitude(outputs - sample.output);
  const double scale = largest_magnitude(sample.output);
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
                                       arguments.trained.tolerance, advice(sample, arguments)));
}

}  // namespace edgefuse::cli
