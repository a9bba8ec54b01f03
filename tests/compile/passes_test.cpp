// Each pass alone: from a small dataflow to its printed result.

#include <regex>

#include <edgefuse/compile/analysis/materialise.h>
#include <edgefuse/compile/fuse/iteration_spaces.h>
#include <edgefuse/compile/inspect/print.h>
#include <edgefuse/compile/loop/verify.h>
#include <edgefuse/compile/passes/attach_csr.h>
#include <edgefuse/compile/passes/canonical/cancel_views.h>
#include <edgefuse/compile/passes/canonical/expand_vector_matmuls.h>
#include <edgefuse/compile/passes/canonical/push_selects.h>
#include <edgefuse/compile/passes/canonical/recognise_softmax.h>
#include <edgefuse/compile/passes/decompose.h>
#include <edgefuse/compile/passes/differentiate.h>
#include <edgefuse/compile/passes/matmul/fold_biases.h>
#include <edgefuse/compile/passes/matmul/hoist_linear.h>
#include <edgefuse/compile/passes/matmul/inline_small_matmuls.h>
#include <edgefuse/compile/passes/matmul/narrow_sums.h>
#include <edgefuse/compile/passes/matmul/share_input_gradients.h>
#include <edgefuse/compile/passes/own_outputs.h>
#include <edgefuse/compile/passes/remove_empties.h>
#include <edgefuse/compile/passes/simplify.h>
#include <edgefuse/compile/passes/split_row_reductions.h>
#include <edgefuse/compile/trace/trace.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>

#include "support/checks.h"

namespace edgefuse::testing {
namespace {

class Passes : public ::testing::Test {
 protected:
  /// The dataflow of `function`, whose arguments have these shapes.
  static detail::Dataflow traced(
      const std::vector<Shape>& shapes,
      const std::function<Tensor(const std::vector<Tensor>&)>& function) {
    std::vector<detail::Argument> arguments;
    arguments.reserve(shapes.size());
    for (const Shape& shape : shapes) arguments.emplace_back(zeros(shape));
    const auto body = [&](const std::vector<detail::Argument>& given) {
      std::vector<Tensor> inputs;
      inputs.reserve(given.size());
      for (const detail::Argument& argument : given) inputs.push_back(std::get<Tensor>(argument));
      return std::vector{function(inputs)};
    };
    return detail::trace(body, arguments, std::vector(shapes.size(), detail::Variation::None), {})
        .flow;
  }

  /// Without the inputs' lines, and the comments that say where each op came from.
  static std::string printed(const detail::Dataflow& flow) {
    detail::verify(flow, "the pass under test");
    static const std::regex noise(R"(%\d+: [^=]*= input.*\n| *#.*)");
    return "\n" + std::regex_replace(detail::to_text(flow), noise, "");
  }

  /// Two nodes, and five edges.
  Graph graph{tensor<int64_t>({0, 0, 1, 1, 1, 0, 1, 0, 1, 1}, {2, 5}), 2};
};

TEST_F(Passes, ShareInputGradientsTakesASumFromTheNarrowMatmul) {
  const auto flow = traced({{9, 2}, {8, 2}, {9, 8}, {9, 1}}, [&](auto in) {
    const Tensor by_scale = (in[2] * linear(in[0], in[1])).sum(1, true);
    return matmul(in[2] * in[3], in[1]) + by_scale;
  });
  EXPECT_EQ(printed(simplify(share_input_gradients(flow).value_or(flow))), R"(
%4: float32[9, 2] = matmul(%2, %1, a b)
%5: float32[9, 2] = mul(%4, %0)
%6: float32[9] = sum(%5, dim 1)
%7: float32[9, 1] = reshape(%6)
%8: float32[9, 2] = mul(%4, %3)
%9: float32[9, 2] = add(%8, %7)
return %9
)");
}

TEST_F(Passes, PushSelectsPicksAColumnBeforeItIsGatheredAndJoined) {
  const auto flow = traced({{2, 3, 4}}, [&](auto in) {
    return cat({graph.src(in[0]), graph.dst(in[0])}, 2).select(1, 1);
  });
  EXPECT_EQ(printed(cancel_views(push_selects(flow))), R"(
%3: float32[2, 1, 4] = slice(%0, dim 1 from 1)
%4: float32[2, 4] = reshape(%3)
%5: float32[5, 4] = gather(%4, %1)
%6: float32[5, 4] = gather(%4, %2)
%7: float32[5, 8] = cat(%5, %6, dim 1)
return %7
)");
}

TEST_F(Passes, ExpandVectorMatmulsLeavesAProductAndASum) {
  const auto flow = traced({{5, 1, 3}, {5, 3, 4}}, [&](auto in) { return matmul(in[0], in[1]); });
  EXPECT_EQ(printed(expand_vector_matmuls(flow)), R"(
%2: float32[5, 3, 1] = reshape(%0)
%3: float32[5, 3, 4] = mul(%2, %1)
%4: float32[5, 4] = sum(%3, dim 1)
%5: float32[5, 1, 4] = reshape(%4)
return %5
)");
}

TEST_F(Passes, CancelViewsShowsALinearLayer) {
  const auto flow = traced({{2, 3}, {4, 3}}, [&](auto in) {
    return matmul(in[0].flatten().reshape({2, 3}), in[1].transpose());
  });
  EXPECT_EQ(printed(cancel_views(flow)), R"(
%2: float32[2, 4] = matmul(%0, %1, a b')
return %2
)");
}

TEST_F(Passes, RecogniseSoftmaxOnlyWhereNoBitOfTheSumChanges) {
  const auto with = [&](double epsilon) {
    return printed(recognise_softmax(traced({{5}}, [&](auto in) {
      const Tensor weights = exp(in[0] - graph.dst(graph.max(in[0].detach())));
      return weights / graph.dst(graph.sum(weights) + epsilon);
    })));
  };
  EXPECT_EQ(with(1e-16), R"(
%2: float32[5] = segment_softmax(%0, %1)
return %2
)");
  EXPECT_FALSE(contains(with(1e-3), "softmax"));
}

TEST_F(Passes, HoistLinearMultipliesNodesAndNotEdges) {
  const auto flow =
      traced({{2, 3}, {4, 3}}, [&](auto in) { return linear(graph.src(in[0]), in[1]); });
  EXPECT_EQ(printed(hoist_linear(flow)), R"(
%3: float32[2, 4] = matmul(%0, %1, a b')
%4: float32[5, 4] = gather(%3, %2)
return %4
)");
}

TEST_F(Passes, NarrowSumsSumsBeforeALayerThatWidens) {
  const auto flow = traced({{2, 3}, {16, 3}},
                           [&](auto in) { return graph.sum(graph.src(linear(in[0], in[1]))); });
  EXPECT_EQ(printed(narrow_sums(flow, detail::Weights::ByEdge)), R"(
%4: float32[5, 3] = gather(%0, %2)
%5: float32[2, 3] = segment_sum(%4, %3)
%6: float32[2, 16] = matmul(%5, %1, a b')
return %6
)");
}

TEST_F(Passes, DifferentiateExpandsTheGradientRules) {
  const auto flow = traced({{3}}, [](auto in) {
    const Tensor x = in[0].detach().set_requires_grad();
    return grad(sin(x).sum(0), {x})[0];
  });
  EXPECT_EQ(printed(simplify(decompose(differentiate(flow, false)))), R"(
%1: float32[3] = cos(%0)
return %1
)");
}

TEST_F(Passes, SimplifyMergesWhatRepeats) {
  const auto flow = traced({{3}}, [](auto in) { return exp(in[0]) + exp(-(-in[0]) * 1); });
  EXPECT_EQ(printed(simplify(flow)), R"(
%1: float32[3] = exp(%0)
%2: float32[3] = add(%1, %1)
return %2
)");
}

TEST_F(Passes, SimplifyJoinsTheGradientsOfSlices) {
  const auto flow = traced({{5, 2}, {5, 3}}, [](auto in) {
    return cat({in[0], zeros({5, 4})}, 1) + cat({zeros({5, 3}), in[1]}, 1);
  });
  EXPECT_EQ(printed(simplify(flow)), R"(
%2: float32[5, 1] = full(0)
%3: float32[5, 6] = cat(%0, %2, %1, dim 1)
return %3
)");
}

TEST_F(Passes, RemoveEmptiesLeavesAFill) {
  const auto flow = traced({{0, 3}}, [](auto in) { return exp(in[0]).sum(0); });
  EXPECT_EQ(printed(remove_empties(flow)), R"(
%0: float32[3] = full(0)
return %0
)");
}

TEST_F(Passes, FoldBiasesGivesTheMatmulAThirdOperand) {
  const auto flow =
      traced({{5, 3}, {4, 3}, {4}}, [](auto in) { return linear(in[0], in[1], in[2]); });
  EXPECT_EQ(printed(fold_biases(flow)), R"(
%3: float32[5, 4] = matmul(%0, %1, %2, a b')
return %3
)");
}

TEST_F(Passes, InlineSmallMatmulsLeavesAMultiplyAndASum) {
  const auto flow = traced({{5, 3}, {4, 3}}, [](auto in) { return linear(in[0], in[1]); });
  EXPECT_EQ(printed(inline_small_matmuls(flow, {})), R"(
%2: float32[5, 1, 3] = reshape(%0)
%3: float32[5, 4, 3] = mul(%2, %1)
%4: float32[5, 4] = sum(%3, dim 2)
return %4
)");
}

TEST_F(Passes, SplitRowReductionsSumsInParts) {
  const auto flow = traced({{1000, 3}}, [](auto in) { return in[0].sum(0); });
  EXPECT_EQ(printed(split_row_reductions(flow, {})), R"(
%1: float32[8, 3] = partial_sum(%0)
%2: float32[3] = sum(%1, dim 0)
return %2
)");
}

TEST_F(Passes, OwnOutputsCopiesAnArgumentThatIsReturned) {
  EXPECT_EQ(printed(own_outputs(traced({{3}}, [](auto in) { return in[0]; }))), R"(
%1: float32[3] = cast(%0)
return %1
)");
}

TEST_F(Passes, TheLoopVerifierNamesWhatIsMalformed) {
  using detail::loop::Body;
  const auto flow =
      attach_csr(traced({{2, 3}}, [&](auto in) { return graph.sum(graph.src(in[0])); }));
  const Body good =
      lower_in_best_space(flow, choose_materialised(flow), flow.results, {}).value().body;
  EXPECT_NO_THROW(verify(good, flow, "lower"));
  const auto refuses = [&](const std::function<void(Body&)>& damage, const std::string& fault) {
    Body body = good;
    damage(body);
    return fails_with([&] { verify(body, flow, "damage"); }, {"after 'damage'", fault});
  };
  EXPECT_TRUE(refuses([](Body& body) { body.sweep.reset(); }, "no sweep"));
  EXPECT_TRUE(refuses([](Body& body) { body.stores[0].wide = false; }, "several values"));
  EXPECT_TRUE(refuses([](Body& body) { body.stores[0].buffer = 99; }, "no buffer"));
  EXPECT_TRUE(refuses([](Body& body) { body.instructions[0].arguments = {1}; }, "comes before"));
}

}  // namespace
}  // namespace edgefuse::testing
