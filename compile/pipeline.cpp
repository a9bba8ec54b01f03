#include <fmt/format.h>

#include <edgefuse/compile/assemble.h>
#include <edgefuse/compile/inspect/dump.h>
#include <edgefuse/compile/inspect/print.h>
#include <edgefuse/compile/passes/attach_inverses.h>
#include <edgefuse/compile/passes/decompose.h>
#include <edgefuse/compile/passes/differentiate.h>
#include <edgefuse/compile/passes/own_outputs.h>
#include <edgefuse/compile/passes/reorder.h>
#include <edgefuse/compile/passes/simplify.h>
#include <edgefuse/compile/passes/split_backward.h>
#include <edgefuse/compile/passes/split_row_reductions.h>
#include <edgefuse/compile/pipeline.h>

namespace edgefuse::detail {
namespace {

class Pipeline {
 public:
  Pipeline(const Trace& trace, const CompileOptions& options, Assumptions& assumptions)
      : trace_(trace), options_(options), assumptions_(assumptions), dump_(options.dump) {}

  Runners run() {
    const Dataflow flow = optimise(after("trace", trace_.flow));
    if (trace_.backward_passes.empty()) return {generate(flow), {}};
    std::vector<size_t> gradients;
    gradients.reserve(trace_.backward_passes.size());
    for (const History& pass : trace_.backward_passes) gradients.push_back(pass.sources.size());
    const auto [forward, backward] = split_backward(flow, gradients);
    Runners runners{generate(after("forward", forward)), {}};
    for (const Dataflow& part : backward)
      runners.backward.push_back(generate(after("backward", part)));
    return runners;
  }

 private:
  bool replays() const { return options_.backend == CompileBackend::Replay; }

  Dataflow optimise(Dataflow flow) {
    const bool rewrites = options_.opt_level >= 2 && !replays();
    if (rewrites) flow = after("reorder", reorder(flow));
    flow = after("differentiate", differentiate(flow));
    flow = after("decompose", decompose(flow));
    if (replays()) return flow;
    flow = after("remove_empties", remove_empties(flow));
    if (rewrites) flow = after("simplify", simplify(flow));
    return after("fold_constants", fold_constants(flow, assumptions_));
  }

  std::shared_ptr<Runner> generate(Dataflow flow) {
    if (dump_.wanted()) dump_.write("before-fusion.dot", to_dot(flow));
    if (replays()) return replay_runner(std::move(flow));
    const Target target = target_for(trace_.device);
    flow = after("split_row_reductions", split_row_reductions(flow, target));
    flow = after("attach_inverses", attach_inverses(flow));
    flow = after("own_outputs", own_outputs(flow));
    const Launches launches = plan_launches(flow, target, options_.opt_level, assumptions_);
    Program program = assemble(flow, launches, trace_.device, target, dump_);
    if (dump_.wanted()) dump_.write("after-fusion.dot", to_dot(program));
    return program_runner(std::move(program), options_.mode);
  }

  Dataflow after(std::string_view pass, Dataflow flow) {
    if (dump_.wanted()) dump_.write(fmt::format("{}.txt", pass), to_text(flow));
    verify(flow, pass);
    return flow;
  }

  const Trace& trace_;
  const CompileOptions& options_;
  Assumptions& assumptions_;
  Dump dump_;
};

}  // namespace

Runners compile_trace(const Trace& trace, const CompileOptions& options, Assumptions& assumptions) {
  return Pipeline(trace, options, assumptions).run();
}

}  // namespace edgefuse::detail
