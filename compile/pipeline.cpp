#include <fmt/format.h>

#include <edgefuse/compile/assemble.h>
#include <edgefuse/compile/inspect/dump.h>
#include <edgefuse/compile/inspect/print.h>
#include <edgefuse/compile/modes.h>
#include <edgefuse/compile/passes/attach_inverses.h>
#include <edgefuse/compile/passes/decompose.h>
#include <edgefuse/compile/passes/differentiate.h>
#include <edgefuse/compile/passes/factor_messages.h>
#include <edgefuse/compile/passes/fold_constants.h>
#include <edgefuse/compile/passes/fold_projections.h>
#include <edgefuse/compile/passes/merge_products.h>
#include <edgefuse/compile/passes/narrow_sums.h>
#include <edgefuse/compile/passes/own_outputs.h>
#include <edgefuse/compile/passes/pack_masks.h>
#include <edgefuse/compile/passes/products.h>
#include <edgefuse/compile/passes/prune_rows.h>
#include <edgefuse/compile/passes/remove_empties.h>
#include <edgefuse/compile/passes/reorder.h>
#include <edgefuse/compile/passes/simplify.h>
#include <edgefuse/compile/passes/sparse_features.h>
#include <edgefuse/compile/passes/split_backward.h>
#include <edgefuse/compile/passes/split_row_reductions.h>
#include <edgefuse/compile/passes/store_as_bf16.h>
#include <edgefuse/compile/passes/trim_rows.h>
#include <edgefuse/compile/pipeline.h>
#include <edgefuse/compile/tune/autotune.h>

namespace edgefuse::detail {
namespace {

class Pipeline {
 public:
  Pipeline(const Trace& trace, const CompileOptions& options, Assumptions& assumptions)
      : trace_(trace), options_(options), assumptions_(assumptions), dump_(options.dump) {}

  Runners run() {
    const Dataflow flow = optimise(after("trace", trace_.flow));
    if (trace_.backward_passes.empty()) {
      runners_.forward = generate(flow);
      return runners_;
    }
    std::vector<size_t> gradients;
    gradients.reserve(trace_.backward_passes.size());
    for (const History& pass : trace_.backward_passes) gradients.push_back(pass.sources.size());
    const auto [forward, backward] = split_backward(flow, gradients);
    runners_.forward = generate(after("forward", forward));
    for (const Dataflow& part : backward)
      runners_.backward.push_back(generate(after("backward", part)));
    return runners_;
  }

 private:
  bool replays() const { return options_.backend == CompileBackend::Replay; }

  Dataflow optimise(Dataflow flow) {
    const bool rewrites = options_.opt_level >= 2 && !replays();
    if (rewrites) {
      flow = after("reorder", reorder(flow));
      if (auto trimmed = options_.prune ? trim_rows(flow) : std::nullopt) {
        flow = after("trim_rows", std::move(*trimmed));
        runners_.pruned = true;
      }
      flow = after("factor_messages", factor_messages(flow));
      flow = after("narrow_sums", sum_on_the_narrow_side(flow));
      flow = specialise(after("fold_projections", fold_projections(flow)));
      flow = after("merge_products", merge_products(flow, Merge::Narrow));
    }
    flow = after("differentiate", differentiate(flow, rewrites));
    flow = after("decompose", decompose(flow));
    if (replays()) return flow;
    flow = after("remove_empties", remove_empties(flow));
    if (rewrites) flow = after("simplify", simplify(flow));
    flow = after("fold_constants", fold_constants(flow, assumptions_));
    return rewrites ? after("pack_masks", pack_masks(flow, !trace_.backward_passes.empty())) : flow;
  }

  // Before differentiation, so that the backward pass gains as much.
  Dataflow specialise(Dataflow flow) {
    if (auto sparse = use_sparse_features(flow, options_.sparse_features, target_for(trace_.device),
                                          assumptions_)) {
      flow = after("sparse_features", std::move(*sparse));
      runners_.sparse_features = true;
    }
    if (!options_.prune) return flow;
    flow = after("fold_indices", fold_constants(flow, assumptions_));
    if (auto pruned = prune_rows(flow, assumptions_)) {
      flow = after("prune_rows", std::move(*pruned));
      runners_.pruned = true;
    }
    return flow;
  }

  std::shared_ptr<Runner> generate(Dataflow flow) {
    if (dump_.wanted()) dump_.write("before-fusion.dot", to_dot(flow));
    if (replays()) return replay_runner(std::move(flow));
    const Target target = target_for(trace_.device);
    if (options_.opt_level >= 3) flow = after("shape_products", shape_products(flow, target));
    flow = after("split_row_reductions", split_row_reductions(flow, target));
    flow = after("attach_inverses", attach_inverses(flow));
    flow = after("own_outputs", own_outputs(flow));
    if (target.gpu && precision() == Precision::Bf16)
      flow = after("store_as_bf16", store_as_bf16(flow));
    Launches launches = plan_launches(flow, target, options_.opt_level, assumptions_);
    if (tunes(options_.mode)) autotune(flow, launches, trace_.device, target, dump_);
    plan_walks(flow, launches, target);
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
  Runners runners_;
};

}  // namespace

Runners compile_trace(const Trace& trace, const CompileOptions& options, Assumptions& assumptions) {
  return Pipeline(trace, options, assumptions).run();
}

}  // namespace edgefuse::detail
