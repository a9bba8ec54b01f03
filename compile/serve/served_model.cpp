#include <algorithm>
#include <mutex>

#include <edgefuse/compile/jit/shipped_kernels.h>
#include <edgefuse/compile/pipeline/pipeline.h>
#include <edgefuse/compile/program/padding.h>
#include <edgefuse/compile/serve/launcher.h>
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
  const Shape& result = trace.flow[trace.flow.results.front()].type.shape;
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
  sort_on_the_host();
  run_fixed_steps();
  matters.resize(program.symbols.size());
  const auto note = [&](int64_t rows) {
    if (symbol_of(rows) >= 0) matters[symbol_of(rows)] = true;
  };
  for (const Step& step : program.steps) {
    note(step.grid.rows);
    for (const int buffer : step.buffers) {
      if (slot_of[buffer] >= 0 && slot_of[buffer] != kResultSlot)
        slots[slot_of[buffer]].is_read = true;
      if (const Shape& shape = program.buffers[buffer].type.shape; !shape.empty())
        note(shape.front());
    }
  }
  if (program.for_gpu) add_upload();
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
    return std::vector{model(tensor(kFeaturesSlot), std::get<Graph>(given.back()),
                             tensor(kEdgeWeightSlot), tensor(kEdgeAttrSlot))};
  };
  const CompileOptions how{.mode = Mode::Fused, .dynamic = Dynamic::On};
  trace_ = trace(body, sample, std::vector(sample.size(), Variation::Size), how);
  check_servable(trace_);
  for (Symbol& symbol : trace_.flow.symbols) symbol.is_mostly_small = true;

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
    graphs.push_back({kind, loop_edit_of(kind.key), add_slot(index), add_slot(index),
                      add_slot(kind.values.defined ? kind.values.type : TensorType{{0}})});
  }
  while (count_slots.size() < program.symbols.size())
    count_slots.push_back(add_slot({{}, DType::Int64}));

  for (const Buffer& buffer : program.buffers) {
    int& slot = slot_of.emplace_back(buffer.place == Buffer::Place::Result ? kResultSlot : -1);
    Tensor& data = fixed.emplace_back();
    if (buffer.place != Buffer::Place::Source) continue;
    const auto& [role, position, tensor] = program.sources[buffer.where];
    if (role == Role::Passed) slot = position;
    if (role == Role::GraphSources) slot = graphs[position].sources;
    if (role == Role::GraphTargets) slot = graphs[position].targets;
    if (role == Role::GraphValues) slot = graphs[position].values;
    if (role == Role::RowCount) slot = count_slots[position];
    if (slot < 0) data = is_readable_in_place(tensor) ? tensor : tensor.clone();
  }
}

void ServedModel::sort_on_the_host() {
  std::vector<Step> kept;
  for (Step& step : program.steps) {
    const bool sorts_an_index =
        step.op == &prim::kCsrPermutation || step.op == &prim::kCsrRowPointers;
    if (!sorts_an_index || slot_of[step.buffers.front()] < 0) {
      kept.push_back(std::move(step));
      continue;
    }
    const int index = step.buffers.front();
    const int made = step.buffers.back();
    program.buffers[made].place = Buffer::Place::Source;
    slot_of[made] = add_slot(program.buffers[made].type);
    if (step.op == &prim::kCsrRowPointers)
      sorts.push_back({slot_of[index], slot_of[step.buffers[1]], slot_of[made]});
    std::erase_if(
        kept, [&](const Step& pad) { return pad.op == &kPadRows && pad.buffers.back() == index; });
  }
  program.steps = std::move(kept);
}

void ServedModel::run_fixed_steps() {
  Launcher launcher(program, nullptr);
  std::vector<void*> addresses(program.buffers.size());
  std::vector<Step> kept;
  for (size_t number = 0; number < program.steps.size(); ++number) {
    const Step& step = program.steps[number];
    const auto can_be_fixed = [&](int buffer) {
      const Buffer& made = program.buffers[buffer];
      return (fixed[buffer].defined() && !fixed[buffer].impl().storage->exposed) ||
             (made.place == Buffer::Place::Arena && std::ranges::count(step.writes, buffer) > 0 &&
              (made.type.shape.empty() || symbol_of(made.type.shape.front()) < 0));
    };
    if ((step.op != nullptr && step.op->opaque) ||
        !std::ranges::all_of(step.buffers, can_be_fixed)) {
      kept.push_back(step);
      continue;
    }
    for (const int buffer : step.buffers) {
      if (!fixed[buffer].defined()) fixed[buffer] = allocate(program.buffers[buffer].type);
      program.buffers[buffer].place = Buffer::Place::Source;
      addresses[buffer] = address(fixed[buffer]);
    }
    launcher.launch(number, step.grid, addresses, {{}, {}});
  }
  program.steps = std::move(kept);
}

void ServedModel::add_upload() {
  const int from = static_cast<int>(program.buffers.size());
  program.buffers.resize(from + 2, {.place = Buffer::Place::Source});
  slot_of.resize(from + 2, -1);
  fixed.resize(from + 2);
  program.steps.insert(program.steps.begin(),
                       upload_step(target_for(program.device), std::ssize(slots), from, from + 1));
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

int ServedModel::symbol_of(int64_t rows) const {
  const Symbol* symbol = find_symbol(program.symbols, rows);
  if (symbol == nullptr) symbol = find_symbol(program.symbols, rows - 1);
  return symbol != nullptr ? static_cast<int>(symbol - program.symbols.data()) : -1;
}

}  // namespace edgefuse::detail
