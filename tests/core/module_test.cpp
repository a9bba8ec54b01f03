#include <edgefuse/core/creation.h>
#include <edgefuse/core/module/module.h>
#include <edgefuse/core/ops.h>

#include "support/cases.h"
#include "support/checks.h"

namespace edgefuse::testing {
namespace {

struct Scale : Module {
  Tensor factor = parameter("factor", full({}, 2));
  Tensor calls = buffer("calls", zeros({}, {.dtype = DType::Int64}));
  Tensor forward(const Tensor& x) override { return x * factor; }
};

struct SumNeighbours : Module {
  Tensor forward(const Tensor& x, const Graph& graph) override { return graph.aggregate(x); }
};

TEST(Modules, SequentialMixesGraphLayersAndPlainOnes) {
  Sequential model;
  model.add<Scale>();
  model.add<SumNeighbours>();
  EXPECT_TRUE(
      identical(model(ones({6}), sample_graph({})), tensor({4.F, 8.F, 4.F, 6.F, 0.F, 0.F})));
  EXPECT_TRUE(fails_with([&] { model(ones({6})); }, {"layer(x, graph)"}));
}

TEST(Modules, NameAndReachTheirChildren) {
  Sequential model;
  const Scale& inner = model.add<Sequential>().add<Scale>();
  EXPECT_EQ(model.named_parameters().at(0).name, "0.0.factor");
  EXPECT_EQ(model.named_buffers().at(0).name, "0.0.calls");
  model.eval();
  EXPECT_FALSE(inner.training());
  model.to(DType::Float64);
  EXPECT_EQ(inner.factor.dtype(), DType::Float64);
  EXPECT_TRUE(inner.factor.requires_grad());
  EXPECT_EQ(inner.calls.dtype(), DType::Int64);
}

TEST(Modules, RefuseANameTwice) {
  struct Twice : Scale {
    Tensor again = buffer("factor", zeros({}));
  };
  EXPECT_TRUE(fails_with([] { Twice(); }, {"'factor' is used twice"}));
}

}  // namespace
}  // namespace edgefuse::testing
