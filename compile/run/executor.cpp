#include <bit>

#include <edgefuse/compile/run/executor.h>
#include <edgefuse/compile/run/step_label.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {
namespace {

Inputs tensors_for(const std::vector<LibraryCall::Operand>& operands) {
  Inputs tensors;
  for (auto [buffer, type] : operands) {
    if (type.shape.varies()) type.shape.front() = 0;
    tensors.push_back(buffer < 0 ? Tensor() : view_of(std::make_shared<Storage>(), 0, type));
  }
  return tensors;
}

void point(const Inputs& tensors, const std::vector<LibraryCall::Operand>& operands,
           const Frame& frame) {
  for (size_t i = 0; i < operands.size(); ++i) {
    const auto& [buffer, type] = operands[i];
    if (buffer < 0) continue;
    TensorImpl& tensor = tensors[i].impl();
    tensor.storage->point_at(frame.addresses[buffer]);
    if (!type.shape.empty())
      tensor.type.shape.front() = tensor.shape.front() = type.shape.front().at(frame.counts);
  }
}

}  // namespace

Executor::Executor(const Program& program, Fault* fault)
    : program_(program), prepared_(program.steps.size()), jobs_(program.steps.size()) {
  // Each capture would otherwise keep a workspace for each of its matmuls.
  const bool shares_a_workspace =
      program.device.is_cuda() && (fault != nullptr || !program.domains.empty());
  for (size_t number = 0; number < program.steps.size(); ++number) {
    for (const LibraryCall& call : program.steps[number].calls) {
      prepared_[number].push_back(
          {tensors_for(call.inputs), tensors_for(call.results), call.attributes});
      if (shares_a_workspace && call.op == &prim::kMatmul && !workspace_)
        workspace_ = Storage::allocate(kMatmulWorkspace, program.device);
    }
    for (const Prepared& call : prepared_[number])
      jobs_[number].push_back(
          {{*program.steps[number].calls.front().op, call.inputs, call.attributes},
           call.results,
           fault});
  }
}

void Executor::run(const Frame& frame) {
  for (size_t number = 0; number < std::min(frame.last, program_.steps.size()); ++number) {
    const Step& step = program_.steps[number];
    if (number >= frame.first) {
      Span span;
      if (profiling())
        span.begin(label_of(program_, step, {frame.counts.begin(), frame.counts.end()}));
      launch(number, frame);
    }
    if (program_.target.gpu) continue;
    for (const auto& [domain, buffer] : step.counted) {
      if (const auto* count = static_cast<const int64_t*>(frame.addresses[buffer]))
        frame.counts[domain] = *count;
    }
  }
}

std::function<void()> Executor::capture(const Frame& frame, int64_t times) {
  const ProfileScope scope("capture");
  CapturedGraph graph = detail::capture(frame.first, program_.steps.size(), times,
                                        [&](size_t number) { launch(number, frame); });
  return [&program = program_, graph = std::move(graph),
          counts = Counts(frame.counts.begin(), frame.counts.end()),
          labels = std::shared_ptr<GraphLabels>()]() mutable {
    Span span;
    if (profiling() && !labels) {
      labels = std::make_shared<GraphLabels>(GraphLabels{.step_of_node = graph.step_of_node});
      for (const Step& step : program.steps)
        labels->steps.push_back(label_of(program, step, counts));
    }
    if (profiling()) span.begin({.name = "replay", .graph = labels});
    graph.replay();
  };
}

// The first of a stage never does, so that all kernels can read what earlier stages wrote before
// they wait.
bool Executor::starts_early(size_t number, const Frame& frame) const {
  if (number <= frame.first) return false;
  const Step &step = program_.steps[number], &before = program_.steps[number - 1];
  return step.grid.starts_early && before.kernel && before.stage == step.stage;
}

void Executor::launch(size_t number, const Frame& frame) {
  const Step& step = program_.steps[number];
  if (step.kernel) return launch_kernel(step, starts_early(number, frame), frame);
  if (step.feed >= 0) return (*frame.run_feed)(step.feed);
  if (frame.is_padded || step.calls.front().op != &kZeroPadding) call_library(number, frame);
}

void Executor::launch_kernel(const Step& step, bool starts_early, const Frame& frame) {
  arguments_.clear();
  for (size_t i = 0; i < step.buffers.size(); ++i)
    arguments_.push_back(static_cast<std::byte*>(frame.addresses[step.buffers[i]]) +
                         step.offsets[i]);
  for (const Size& number : step.numbers)
    arguments_.push_back(std::bit_cast<void*>(number.at(frame.counts)));
  Grid grid = step.grid;
  for (const auto& [rows, layout] : step.varying) {
    Grid part = layout;
    part.rows = rows.at(frame.counts);
    if (!program_.target.gpu) {
      grid = part;
      continue;
    }
    // Even with no rows it is launched, since the next kernel may rely on its wait.
    part.rows = std::max<int64_t>(part.rows, 1);
    arguments_.push_back(std::bit_cast<void*>(part.row_blocks()));
    grid.rows += part.blocks();
  }
  grid.starts_early = starts_early;
  ++backend(program_.device).kernels;
  step.kernel->launch(arguments_, grid);
}

void Executor::call_library(size_t number, const Frame& frame) {
  const std::vector<LibraryCall>& calls = program_.steps[number].calls;
  for (size_t i = 0; i < calls.size(); ++i) {
    auto& [inputs, results, attributes] = prepared_[number][i];
    point(inputs, calls[i].inputs, frame);
    point(results, calls[i].results, frame);
    attributes.segments = calls[i].attributes.segments.at(frame.counts);
    for (size_t dim = 0; dim < attributes.shape.size(); ++dim)
      attributes.shape[dim] = calls[i].attributes.shape[dim].at(frame.counts);
  }
  const Call& call = jobs_[number].front().call;
  const Tensor& out = jobs_[number].front().results.front();
  if (call.op.run_jobs != nullptr) return call.op.run_jobs(jobs_[number]);
  if (out.numel() == 0) return;
  if (&call.op != &prim::kMatmul || call.in[0].numel() == 0) return call.op.run(call, out);
  MatmulArgs args = matmul_args(call, out);
  if (workspace_) args.workspace = workspace_->data();
  backend(program_.device).matmul(args);
}

}  // namespace edgefuse::detail
