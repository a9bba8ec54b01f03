// Every pass, in order. Each is the one function of the file of its name under passes/.

#include <fmt/format.h>

#include <edgefuse/compile/codegen/assemble.h>
#include <edgefuse/compile/inspect/dump.h>
#include <edgefuse/compile/inspect/print.h>
#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/attach_csr.h>
#include <edgefuse/compile/passes/canonical/cancel_views.h>
#include <edgefuse/compile/passes/canonical/drop_proven_checks.h>
#include <edgefuse/compile/passes/canonical/expand_vector_matmuls.h>
#include <edgefuse/compile/passes/canonical/push_selects.h>
#include <edgefuse/compile/passes/canonical/recognise_self_loops.h>
#include <edgefuse/compile/passes/canonical/recognise_softmax.h>
#include <edgefuse/compile/passes/decompose.h>
#include <edgefuse/compile/passes/differentiate.h>
#include <edgefuse/compile/passes/fold_constants.h>
#include <edgefuse/compile/passes/matmul/factor_messages.h>
#include <edgefuse/compile/passes/matmul/fold_biases.h>
#include <edgefuse/compile/passes/matmul/fold_projections.h>
#include <edgefuse/compile/passes/matmul/hoist_linear.h>
#include <edgefuse/compile/passes/matmul/inline_small_matmuls.h>
#include <edgefuse/compile/passes/matmul/merge_matmuls.h>
#include <edgefuse/compile/passes/matmul/narrow_sums.h>
#include <edgefuse/compile/passes/matmul/pad_matmuls.h>
#include <edgefuse/compile/passes/matmul/recompute_edge_mlps.h>
#include <edgefuse/compile/passes/matmul/repeat_widening_layers.h>
#include <edgefuse/compile/passes/matmul/share_input_gradients.h>
#include <edgefuse/compile/passes/matmul/split_joined_inputs.h>
#include <edgefuse/compile/passes/matmul/sum_in_tiles.h>
#include <edgefuse/compile/passes/matmul/transpose_weights.h>
#include <edgefuse/compile/passes/matmul/use_narrow_operands.h>
#include <edgefuse/compile/passes/matmul/use_sparse_features.h>
#include <edgefuse/compile/passes/matmul/use_tile_kernels.h>
#include <edgefuse/compile/passes/own_outputs.h>
#include <edgefuse/compile/passes/pack_masks.h>
#include <edgefuse/compile/passes/prune/prune_rows.h>
#include <edgefuse/compile/passes/prune/trim_rows.h>
#include <edgefuse/compile/passes/remove_empties.h>
#include <edgefuse/compile/passes/rows/put_rows_first.h>
#include <edgefuse/compile/passes/simplify.h>
#include <edgefuse/compile/passes/split_backward.h>
#include <edgefuse/compile/passes/split_row_reductions.h>
#include <edgefuse/compile/passes/split_table_gradients.h>
#include <edgefuse/compile/passes/store_in_16_bits.h>
#include <edgefuse/compile/pipeline/pipeline.h>
#include <edgefuse/compile/program/modes.h>
#include <edgefuse/compile/tune/autotune.h>

namespace edgefuse::detail {
namespace {

// Runs a pass on flow_ if `condition` holds, and tells whether it gave a result.
#define PASS(condition, pass, ...) \
  run_if(condition, #pass, [&] { return pass(flow_ __VA_OPT__(, ) __VA_ARGS__); })

class Pipeline {
 public:
  Pipeline(const Trace& trace, const CompileOptions& options, Assumptions& assumptions,
           const ExampleCall& example)
      : trace_(trace),
        options_(options),
        assumptions_(assumptions),
        example_(example),
        dump_(options.dump) {}

  Runners run() {
    take("trace", trace_.flow);
    optimise();
    if (trace_.backward_passes.empty()) {
      runners_.forward = generate();
      return runners_;
    }
    std::vector<size_t> gradients;
    gradients.reserve(trace_.backward_passes.size());
    for (const History& pass : trace_.backward_passes) gradients.push_back(pass.sources.size());
    auto [forward, backward] = split_backward(flow_, gradients);
    take("forward", std::move(forward));
    runners_.forward = generate();
    for (Dataflow& part : backward) {
      take("backward", std::move(part));
      runners_.backward.push_back(generate());
    }
    return runners_;
  }

 private:
  // On the whole function. What comes before differentiate speeds up the backward pass too.
  void optimise() {
    const bool rewrites = generates_ && options_.opt_level >= 2;
    const bool prunes = rewrites && options_.prune;

    PASS(rewrites, push_selects);
    PASS(rewrites, simplify_indices);
    PASS(rewrites, drop_proven_checks);
    if (PASS(rewrites, recognise_self_loops)) PASS(true, drop_proven_checks);
    PASS(rewrites, simplify_indices);
    PASS(rewrites, expand_vector_matmuls);
    PASS(rewrites, cancel_views);
    PASS(rewrites, recognise_softmax);
    PASS(rewrites, hoist_linear);
    runners_.pruned = PASS(prunes, trim_rows);
    PASS(rewrites, factor_messages);
    PASS(rewrites, narrow_sums, Weights::ByEdge);
    PASS(rewrites, fold_projections);
    runners_.sparse_features =
        PASS(rewrites, use_sparse_features, options_.sparse_features, target_, assumptions_);
    PASS(prunes, fold_constants, assumptions_);
    runners_.pruned |= PASS(prunes, prune_rows, assumptions_);
    PASS(runners_.pruned, narrow_sums, Weights::ByGroup);
    PASS(shapes_matmuls_, split_joined_inputs, target_);
    PASS(rewrites, merge_matmuls, Merge::Narrow);
    PASS(true, differentiate, /*recovers_activations=*/rewrites);
    // Only a custom op's gradient can have moved rows again.
    PASS(true, put_rows_first, [](const Size& size, const Node&) { Builder().read(size); });
    PASS(true, decompose);
    PASS(generates_, remove_empties);
    PASS(rewrites, simplify);
    if (PASS(rewrites, share_input_gradients)) PASS(true, simplify);
    PASS(generates_, fold_constants, assumptions_);
    if (PASS(shapes_matmuls_ && target_.gpu, sum_in_tiles, target_))
      PASS(true, fold_constants, assumptions_);
    PASS(rewrites, pack_masks, /*runs_later=*/!trace_.backward_passes.empty());
    PASS(shapes_matmuls_ && target_.gpu, recompute_edge_mlps, target_);
    PASS(shapes_matmuls_ && target_.gpu, repeat_widening_layers, target_);
  }

  // On each program: the whole function, or its forward or backward part.
  std::shared_ptr<Runner> generate() {
    if (dump_.wanted()) dump_.write("before-fusion.dot", to_dot(flow_));
    if (!generates_) return replay_runner(std::move(flow_));

    const bool has_halves =
        std::ranges::any_of(flow_.nodes, [](const Node& node) { return is_half(node.type.dtype); });
    PASS(has_halves && target_.tensor_cores.multiprocessors > 0, use_narrow_operands);
    PASS(shapes_matmuls_, inline_small_matmuls, target_);
    PASS(shapes_matmuls_, use_tile_kernels, target_);
    PASS(shapes_matmuls_, merge_matmuls, Merge::All);
    PASS(shapes_matmuls_, fold_biases);
    PASS(shapes_matmuls_ && target_.gpu, pad_matmuls);
    PASS(shapes_matmuls_ && target_.gpu, simplify);
    PASS(shapes_matmuls_ && target_.gpu, transpose_weights);
    PASS(shapes_matmuls_ && target_.gpu, split_table_gradients);
    PASS(true, split_row_reductions, target_);
    PASS(true, attach_csr);
    PASS(true, own_outputs);
    PASS(has_halves || (target_.gpu && precision() == Precision::Bf16), store_in_16_bits, target_);

    Launches launches = plan_launches(flow_, target_, options_.opt_level, assumptions_);
    if (tunes(options_.mode)) autotune(flow_, launches, trace_.device, target_, example_, dump_);
    plan_walks(flow_, launches, target_);
    sort_by_stage(launches);
    Program program = assemble(flow_, launches, trace_.device, target_, dump_);
    if (dump_.wanted()) dump_.write("after-fusion.dot", to_dot(program));
    return program_runner(std::move(program), options_.mode,
                          /*reports_counts=*/!runners_.forward && !trace_.backward_passes.empty());
  }

  template <class Pass>
  bool run_if(bool condition, std::string_view name, const Pass& pass) {
    return condition && take(name, pass());
  }

  bool take(std::string_view pass, std::optional<Dataflow> result) {
    if (!result) return false;
    flow_ = std::move(*result);
    if (dump_.wanted()) dump_.write(fmt::format("{}.txt", pass), to_text(flow_));
    verify(flow_, pass);
    return true;
  }

  const Trace& trace_;
  const CompileOptions& options_;
  Assumptions& assumptions_;
  const ExampleCall& example_;
  Dump dump_;
  bool generates_ = options_.backend != CompileBackend::Replay;
  bool shapes_matmuls_ = generates_ && options_.opt_level >= 3;
  Target target_ = generates_ ? target_for(trace_.device) : Target();
  Dataflow flow_;
  Runners runners_;
};

#undef PASS

}  // namespace

Runners compile_trace(const Trace& trace, const CompileOptions& options, Assumptions& assumptions,
                      const ExampleCall& example) {
  return Pipeline(trace, options, assumptions, example).run();
}

}  // namespace edgefuse::detail
