#include <algorithm>
#include <mutex>

#include <edgefuse/compile/jit/shipped_kernels.h>
#include <edgefuse/compile/pipeline/pipeline.h>
#include <edgefuse/compile/run/executor.h>
#include <edgefuse/compile/serve/served_model.h>
#include <edgefuse/compile/serve/upload.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {

using Role = Source::Role;

ServedModel::ServedModel(Interface interface, const std::filesystem::path& kernels)
    : Interface(std::move(interface)) {
  compile(kernels);
  find_slots();
  build_graphs_on_the_host();
  run_fixed_steps();
  note_what_steps_do();
  if (program.target.gpu) add_upload();
  for (const Closure& closure : traced.closures)
    versions_.push_back(closure.snapshot.impl().storage->version);
  program.device.synchronize();
}

void ServedModel::compile(const std::filesystem::path& kernels) {
  const NoGrad no_grad;
  Target target = target_for(Device::cpu());
  const auto build = kernels.empty() ? target.build : shipped_kernels(kernels);
  std::mutex mutex;
  target.build = [&](const KernelSource& source) {
    auto kernel = build(source);
    const std::scoped_lock lock(mutex);
    kernel_sources.push_back(source);
    return kernel;
  };
  const TargetOverride recording(target);
  Assumptions assumptions;
  program = *compile_trace(traced, serving_options(), assumptions).forward->program();
  program.target.build = nullptr;  // It may refer to the mutex.
}

int ServedModel::add_slot(TensorType type) {
  slots.push_back({std::move(type)});
  return static_cast<int>(slots.size()) - 1;
}

void ServedModel::find_slots() {
  for (int slot = 0; slot < first_result; ++slot) {
    const auto& kind = std::get<Signature::TensorKind>(traced.signature.arguments[slot]);
    add_slot(kind.defined ? kind.type : TensorType{{0, 0}});
  }
  for (const TensorType& result : program.results) add_slot(result);
  result_buffers.resize(program.results.size());
  for (const Signature::GraphKind& kind : traced.signature.graphs) {
    const TensorType index{{kind.sizes[2]}, DType::Int32};
    graphs.push_back({kind, add_slot(index), add_slot(index),
                      add_slot(kind.values.defined ? kind.values.type : TensorType{{0}})});
  }
  while (count_slots.size() < program.counts.size())
    count_slots.push_back(add_slot({{}, DType::Int64}));

  for (const Buffer& buffer : program.buffers) {
    int& slot = slot_of.emplace_back(-1);
    if (buffer.place == Buffer::Place::Result) {
      slot = first_result + static_cast<int>(buffer.where);
      result_buffers[buffer.where] = static_cast<int>(fixed.size());
    }
    Tensor& data = fixed.emplace_back();
    if (buffer.place == Buffer::Place::Count) slot = count_slots[buffer.where];
    if (buffer.place != Buffer::Place::Source) continue;
    const auto& [role, position, tensor, shape, nodes] = program.sources[buffer.where];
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
    return slot_of[input.buffer] >= callers_slots();
  };
  std::vector<Step> kept;
  for (Step& step : program.steps) {
    const Primitive* op = step.calls.empty() ? nullptr : step.calls[0].op;
    const bool builds_graphs = op == &prim::kCsr || op == &prim::kEditLoops;
    if (!builds_graphs || !std::ranges::all_of(step.calls[0].inputs, is_on_the_host)) {
      kept.push_back(std::move(step));
      continue;
    }
    LibraryCall& call = step.calls[0];
    // The host needs no padding, and so no counts.
    call.inputs.resize(op == &prim::kCsr ? 1 : 2);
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

void ServedModel::note_what_steps_do() {
  for (const Step& step : program.steps) {
    for (const int buffer : step.buffers) {
      const int slot = slot_of[buffer];
      if (slot >= 0 && (slot < first_result || slot >= callers_slots())) slots[slot].is_read = true;
    }
    const Primitive* op = step.calls.empty() ? nullptr : step.calls[0].op;
    may_fault = may_fault || op == &prim::kCheck || op == &prim::kNeighbors;
    for (const Step::Counted& counted :
         program.target.gpu ? step.counted : std::vector<Step::Counted>()) {
      counts_on_the_gpu = true;
      if (program.has_results_over(counted.domain)) read_back.push_back(counted);
    }
  }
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
      traced.flags_read, [](const FlagValue& read) { return *read.flag != read.value; });
  for (size_t i = 0; i < versions_.size(); ++i) {
    const auto& storage = traced.closures[i].tensor.impl().storage;
    changed = changed || storage != traced.closures[i].snapshot.impl().storage ||
              storage->version != versions_[i];
  }
  if (changed)
    fail(
        "the model's weights, device or mode have changed since its Predictor was built: build "
        "another");
}

bool ServedModel::holds_for(const Counts& counts) const {
  return std::ranges::none_of(traced.signature.not_zero,
                              [&](const TracedSize& guard) { return guard.size.at(counts) == 0; });
}

}  // namespace edgefuse::detail
