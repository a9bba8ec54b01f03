#include <algorithm>
#include <mutex>

#include <edgefuse/compile/jit/shipped_kernels.h>
#include <edgefuse/compile/pipeline/pipeline.h>
#include <edgefuse/compile/run/executor.h>
#include <edgefuse/compile/serve/served_model.h>
#include <edgefuse/compile/serve/upload.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {
namespace {

using Role = Source::Role;

// The arguments are the first three slots, and then the graph. Its size, which no feature width is
// likely to equal, only guides the choice of schedules; so a model always gets the same kernels.
std::vector<Argument> sample_request(int64_t features, const PredictorOptions& options,
                                     const TensorOptions& like) {
  constexpr int64_t kNodes = 2053, kEdges = 8 * kNodes + 1;
  std::vector<int64_t> endpoints(2 * kEdges);
  for (int64_t edge = 0; edge < kEdges; ++edge) {
    endpoints[edge] = edge % kNodes;
    endpoints[kEdges + edge] = edge / 8 % kNodes;
  }
  return {empty({kNodes, features}, like), options.edge_weights ? empty({kEdges}, like) : Tensor(),
          options.edge_features > 0 ? empty({kEdges, options.edge_features}, like) : Tensor(),
          Graph(tensor(endpoints, {2, kEdges}), kNodes).to(like.device)};
}

void check_servable(const Trace& trace) {
  if (!trace.fixed_counts.empty()) {
    fail("Predictor: this model cannot take graphs of any size, because {}",
         trace.fixed_counts.begin()->second);
  }
  if (!trace.flow.feeds.empty())
    fail("Predictor: a model cannot call {}", trace.flow.feeds.front().feed->name);
  if (trace.draws > 0 || !trace.flow.updates.empty()) {
    fail(
        "Predictor: in evaluation mode this model draws random numbers or writes to a tensor, so "
        "threads cannot share it");
  }
  const Dims& result = trace.flow[trace.flow.results.front()].type.shape;
  if (result.empty() || result.size() > 2 ||
      result.front() != trace.signature.graphs.front().sizes[1]) {
    fail("Predictor: the model must give a row for each node, as a vector or a matrix");
  }
}

}  // namespace

ServedModel::ServedModel(Module& module, int64_t features, const PredictorOptions& options)
    : model(module) {
  if (features < 1 || options.edge_features < 0) {
    fail("Predictor: there cannot be {} features and {} edge features", features,
         options.edge_features);
  }
  model.eval();
  compile(features, options);
  find_slots();
  build_graphs_on_the_host();
  run_fixed_steps();
  for (const Step& step : program.steps) {
    for (const int buffer : step.buffers) {
      if (slot_of[buffer] >= 0 && slot_of[buffer] != kResultSlot)
        slots[slot_of[buffer]].is_read = true;
    }
  }
  if (program.target.gpu) add_upload();
  for (const Closure& closure : trace_.closures)
    versions_.push_back(closure.snapshot.impl().storage->version);
  program.device.synchronize();
}

void ServedModel::compile(int64_t features, const PredictorOptions& options) {
  const NoGrad no_grad;
  const std::vector<Tensor> parameters = model.parameters();
  const std::vector<Argument> sample = sample_request(
      features, options, parameters.empty() ? TensorOptions() : like(parameters.front()));
  const Body body = [&](const std::vector<Argument>& given) {
    const auto tensor = [&](int slot) { return std::get<Tensor>(given[slot]); };
    // Requests are checked for these, so the trace may rely on them even if the model never asks.
    const auto& graph = std::get<Graph>(given.back());
    graph.targets().has_a_row_for_each_segment(tensor(kFeaturesSlot));
    for (const int slot : {kEdgeWeightSlot, kEdgeAttrSlot}) {
      if (tensor(slot).defined()) same_rows(tensor(slot), graph.targets().index());
    }
    return std::vector{
        model(tensor(kFeaturesSlot), graph, tensor(kEdgeWeightSlot), tensor(kEdgeAttrSlot))};
  };
  const CompileOptions how{.mode = Mode::Fused, .dynamic = Dynamic::On};
  trace_ = trace(body, sample, std::vector(sample.size(), Variation::Size), how);
  check_servable(trace_);
  trace_.flow.serves_requests = true;

  Target target = target_for(Device::cpu());
  const auto build = options.kernels.empty() ? target.build : shipped_kernels(options.kernels);
  std::mutex mutex;
  target.build = [&](const KernelSource& source) {
    auto kernel = build(source);
    const std::scoped_lock lock(mutex);
    kernel_sources.push_back(source);
    return kernel;
  };
  const TargetOverride recording(target);
  Assumptions assumptions;
  program = *compile_trace(trace_, how, assumptions).forward->program();
  program.target.build = nullptr;  // It may refer to the mutex.
}

int ServedModel::add_slot(TensorType type) {
  slots.push_back({std::move(type)});
  return static_cast<int>(slots.size()) - 1;
}

void ServedModel::find_slots() {
  for (const int slot : {kFeaturesSlot, kEdgeWeightSlot, kEdgeAttrSlot}) {
    const auto& kind = std::get<Signature::TensorKind>(trace_.signature.arguments[slot]);
    add_slot(kind.defined ? kind.type : TensorType{{0, 0}});
  }
  TensorType result = program.results.front();
  result.shape.resize(2, 1);
  add_slot(result);
  for (const Signature::GraphKind& kind : trace_.signature.graphs) {
    const TensorType index{{kind.sizes[2]}, DType::Int32};
    graphs.push_back({kind, add_slot(index), add_slot(index),
                      add_slot(kind.values.defined ? kind.values.type : TensorType{{0}})});
  }
  while (count_slots.size() < program.counts.size())
    count_slots.push_back(add_slot({{}, DType::Int64}));

  for (const Buffer& buffer : program.buffers) {
    int& slot = slot_of.emplace_back(buffer.place == Buffer::Place::Result ? kResultSlot : -1);
    Tensor& data = fixed.emplace_back();
    if (buffer.place == Buffer::Place::Count) slot = count_slots[buffer.where];
    if (buffer.place != Buffer::Place::Source) continue;
    const auto& [role, position, tensor, shape] = program.sources[buffer.where];
    if (role == Role::Passed) slot = position;
    if (role == Role::GraphSources) slot = graphs[position].sources;
    if (role == Role::GraphTargets) slot = graphs[position].targets;
    if (role == Role::GraphValues) slot = graphs[position].values;

    if (slot < 0) data = is_readable_in_place(tensor) ? tensor : tensor.clone();
  }
}

void ServedModel::build_graphs_on_the_host() {
  if (!program.target.gpu) return;
  on_the_host.domains = program.domains;
  const auto is_on_the_host = [&](const LibraryCall::Operand& input) {
    return slot_of[input.buffer] >= kCallersSlots;
  };
  std::vector<Step> kept;
  for (Step& step : program.steps) {
    const bool builds_graphs = !step.calls.empty() && step.calls[0].op->other_results != nullptr;
    if (!builds_graphs || !std::ranges::all_of(step.calls[0].inputs, is_on_the_host)) {
      if (!step.counted.empty())
        fail(
            "Predictor: on a GPU, a model cannot select rows by a mask, or edit the self loops of "
            "a graph that it builds itself: use compile() with Dynamic::On");
      kept.push_back(std::move(step));
      continue;
    }
    LibraryCall& call = step.calls[0];
    call.inputs.resize(call.op == &prim::kCsr ? 1
                                              : 2);  // The host needs no padding, and so no counts.
    for (auto* operands : {&call.inputs, &call.results}) {
      for (LibraryCall::Operand& operand : *operands) operand.type.device = Device::cpu();
    }
    for (const int made : step.writes) {
      program.buffers[made].place = Buffer::Place::Source;
      slot_of[made] = add_slot(program.buffers[made].type);
    }
    on_the_host.steps.push_back(std::move(step));
  }
  program.steps = std::move(kept);
  on_the_host.buffers = program.buffers;
}

void ServedModel::run_fixed_steps() {
  Executor executor(program);
  Counts counts(program.domains.size());
  std::vector<void*> addresses(program.buffers.size());
  std::vector<Step> kept;
  for (size_t number = 0; number < program.steps.size(); ++number) {
    const Step& step = program.steps[number];
    const auto can_be_fixed = [&](int buffer) {
      const Buffer& made = program.buffers[buffer];
      return (fixed[buffer].defined() && !fixed[buffer].impl().storage->exposed) ||
             (made.place == Buffer::Place::Arena && std::ranges::count(step.writes, buffer) > 0 &&
              !made.type.shape.varies());
    };
    if ((!step.calls.empty() && step.calls[0].op->opaque) || !step.varying.empty() ||
        !std::ranges::all_of(step.buffers, can_be_fixed)) {
      kept.push_back(step);
      continue;
    }
    for (const int buffer : step.buffers) {
      if (!fixed[buffer].defined()) fixed[buffer] = allocate(program.buffers[buffer].type);
      program.buffers[buffer].place = Buffer::Place::Source;
      addresses[buffer] = address(fixed[buffer]);
    }
    executor.run({.addresses = addresses, .counts = counts, .first = number, .last = number + 1});
  }
  program.steps = std::move(kept);
}

void ServedModel::add_upload() {
  const int from = static_cast<int>(program.buffers.size());
  program.buffers.resize(from + 2, {.place = Buffer::Place::Source});
  slot_of.resize(from + 2, -1);
  fixed.resize(from + 2);
  Size bytes;
  for (const auto& [type, is_read] : slots)
    bytes = bytes + type.shape.numel() * (is_read ? size_of(type.dtype) : 0);
  program.steps.insert(
      program.steps.begin(),
      upload_step(target_for(program.device), std::ssize(slots), bytes, from, from + 1));
}

void ServedModel::check_unchanged() const {
  bool changed = std::ranges::any_of(
      trace_.flags_read, [](const FlagValue& read) { return *read.flag != read.value; });
  for (size_t i = 0; i < versions_.size(); ++i) {
    const auto& storage = trace_.closures[i].tensor.impl().storage;
    changed = changed || storage != trace_.closures[i].snapshot.impl().storage ||
              storage->version != versions_[i];
  }
  if (changed)
    fail(
        "the model's weights, device or mode have changed since its Predictor was built: build "
        "another");
}

bool ServedModel::holds_for(const Counts& counts) const {
  return std::ranges::none_of(trace_.signature.not_zero,
                              [&](const TracedSize& guard) { return guard.size.at(counts) == 0; });
}

}  // namespace edgefuse::detail
