#include <fmt/format.h>

#include <edgefuse/core/random.h>
#include <edgefuse/train/epochs/dataset_function.h>
#include <edgefuse/train/fit.h>
#include <edgefuse/train/scoring/labels.h>

#include "commands.h"
#include "json.h"
#include "progress.h"

namespace edgefuse::cli {

void explain(const Arguments& arguments) {
  const Device device = arguments.run.start();
  const Dataset data = arguments.training_data().to(device);
  detail::check_trainable(data);
  const Recipe recipe = arguments.model.recipe(data);
  manual_seed(arguments.run.seed.value_or(0));
  const std::unique_ptr<Module> model = recipe.build(data);
  model->to(device);
  Adam adam(model->parameters(), recipe.adam);

  detail::DatasetFunction step(
      data, [&](const Dataset& seen) { return train_step(*model, adam, seen); },
      arguments.run.compile);
  {
    const Progress progress("compiling one training step");
    step().item();
  }
  if (!arguments.json) {
    fmt::print("{}", step.explain());
    return;
  }
  const CompileReport report = step.report();
  print_json({{"ops", report.ops},
              {"kernels", static_cast<int64_t>(report.kernels.size())},
              {"arena_bytes", report.arena_bytes},
              {"compile_s", report.compile_seconds},
              {"explanation", step.explain()}});
}

}  // namespace edgefuse::cli
