#include <algorithm>

#include <edgefuse/compile/analysis/stages.h>

namespace edgefuse::detail {
namespace {

constexpr int64_t kWidestEarlyValue = 4;

Stage stage_of_input(const Dataflow& flow, Value input) {
  using enum Source::Role;
  const Source::Role role = flow.source_of(input)->role;
  if (role == Constant || role == GraphSources || role == GraphTargets || role == GraphValues)
    return Stage::Graph;
  const bool is_an_index = (role == Passed || role == Closure || role == Saved) &&
                           !is_floating(flow[input].type.dtype) &&
                           !flow.is_written(flow[input].attributes.source);
  return is_an_index ? Stage::Indices : Stage::Call;
}

}  // namespace

std::vector<Stage> stages_of(const Dataflow& flow) {
  std::vector<Stage> stages(flow.size(), Stage::Call);
  if (!flow.prepares_graphs()) return stages;
  std::vector<bool> is_an_output(flow.size(), false);
  for (const Value result : flow.results) is_an_output[strip_reshapes(flow, result)] = true;
  for (const Update& update : flow.updates) is_an_output[strip_reshapes(flow, update.value)] = true;
  const std::vector<std::vector<Value>> counters = counters_of(flow);

  // What an op counts is left out: plans of walks are added after grouping, and must move no stage.
  bool any_varies =
      std::ranges::any_of(flow.domains, [](const RowDomain& domain) { return !domain.bound; });
  for (Value value = 0; value < flow.size(); ++value) {
    const Node& node = flow[value];
    if (node.is(ir::kInput)) {
      stages[value] = stage_of_input(flow, value);
      any_varies = any_varies || (stages[value] < Stage::Call && !flow.is_constant(value));
      continue;
    }
    const bool is_wide = node.computes() && node.width() > kWidestEarlyValue;
    if (is_wide || node.op->opaque || (is_an_output[value] && node.computes())) continue;
    Stage stage = Stage::Graph;
    for (const Value input : node.inputs) stage = std::max(stage, stages[input]);
    for (const Value counter : counters[value]) stage = std::max(stage, stages[counter]);
    for (const Domain& domain : node.domains()) {
      if (domain.now && !flow.domains[domain.number].is_of_a_graph)
        stage = std::max(stage, Stage::Indices);
    }
    stages[value] = stage;
  }
  // With constants alone there is nothing to gain, and a stage would cost launches.
  if (!any_varies) std::ranges::fill(stages, Stage::Call);
  return stages;
}

}  // namespace edgefuse::detail
