#include <dlpack/dlpack.h>

#include "serving/query.h"
#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

class Requests : public OnEachDevice {
 protected:
  void SetUp() override {
    OnEachDevice::SetUp();
    if (IsSkipped()) return;
    model.to(device());
    context.emplace(Predictor(model, 6, {.edge_weights = true}));
  }

  ::testing::AssertionResult serves(const Request& request) {
    const Tensor out = full({12, 3}, NAN);
    context->run(request, Query::view(out));
    return agree(out, query.eagerly(model));
  }

  GCN model{6, 3};
  Query query{12, 40, 6, {.edge_weights = true}};
  std::optional<Predictor::Context> context;
};

INSTANTIATE_TEST_SUITE_P(, Requests, ::testing::Values("cpu", "cuda"),
                         [](const auto& instance) { return instance.param; });

TEST_P(Requests, MayHaveInt32PairsAndUnalignedFeatures) {
  const Tensor pairs = query.edge_index.transpose().to(DType::Int32).contiguous();
  const Tensor shifted = cat({zeros({1}), query.x.flatten()});
  const ArrayView edges(pairs.data<int32_t>(), 40, 2);
  EXPECT_TRUE(serves({{shifted.data<float>() + 1, 12, 6},
                      edges.column(0),
                      edges.column(1),
                      Query::view(query.edge_weight)}));
}

TEST_P(Requests, MayComeAsDlpack) {
  const Tensor pairs = query.edge_index.transpose().contiguous();
  std::array<int64_t, 2> x_shape{12, 6}, edge_shape{2, 40}, edge_strides{1, 2};
  DLTensor x{query.x.mutable_data<float>() - 2,
             {kDLCPU, 0},
             2,
             {kDLFloat, 32, 1},
             x_shape.data(),
             nullptr,
             8};
  const DLManagedTensor edges{{pairs.mutable_data<int64_t>(),
                               {kDLCPU, 0},
                               2,
                               {kDLInt, 64, 1},
                               edge_shape.data(),
                               edge_strides.data(),
                               0},
                              nullptr,
                              nullptr};
  EXPECT_TRUE(serves({from_dlpack(x), from_dlpack(edges).row(0), from_dlpack(edges).row(1),
                      Query::view(query.edge_weight)}));
  x.dtype.bits = 16;
  EXPECT_TRUE(fails_with([&] { from_dlpack(x); }, {"16 bits"}));
  x.device.device_type = kDLMetal;
  EXPECT_TRUE(fails_with([&] { from_dlpack(x); }, {"only the host"}));
}

TEST_P(Requests, ThatAreBadThrowAndTheNextWorks) {
  const auto refuses = [&](const std::function<void(Request&, ArrayView&)>& damage,
                           const std::string& cause) {
    const Tensor result = empty({12, 3});
    Request request = query.request();
    ArrayView out = Query::view(result);
    damage(request, out);
    EXPECT_TRUE(fails_with([&] { context->run(request, out); }, {cause}));
    EXPECT_TRUE(serves(query.request())) << cause;
  };
  for (const int64_t node : {int64_t{-1}, int64_t{12}, int64_t{1} << 32, INT64_MIN}) {
    std::vector<int64_t> targets(40, 0);
    targets[37] = node;
    refuses([&](Request& request, ArrayView&) { request.targets = {targets.data(), 40}; },
            "target of edge 37 is " + std::to_string(node));
  }
  const Tensor negative = full({40}, -9);
  refuses([&](Request& request, ArrayView&) { request.edge_weight = Query::view(negative); },
          "weighted degree");
  refuses([](Request& request, ArrayView&) { request.x.columns = 5; },
          "x is [12, 5], but must be [12, 6]");
  refuses([](Request& request, ArrayView&) { request.x.data = nullptr; }, "x is a null pointer");
  refuses([](Request& request, ArrayView&) { request.x.dtype = DType::Float64; }, "x is float64");
  refuses([](Request& request, ArrayView&) { request.x.row_stride = 7; }, "contiguous");
  refuses([](Request& request, ArrayView&) { request.x.rows = 0; }, "no nodes");
  refuses([](Request& request, ArrayView&) { request.targets.rows = 39; }, "targets is [39, 1]");
  refuses([](Request& request, ArrayView&) { request.sources.dtype = DType::Float32; },
          "int32 or int64");
  refuses([](Request& request, ArrayView&) { request.edge_weight = {}; }, "edge_weight is [0, 0]");
  refuses([](Request& request, ArrayView&) { request.edge_attr = request.edge_weight; },
          "did not announce");
  refuses([](Request&, ArrayView& out) { out.rows = 11; }, "the result is [11, 3]");
  refuses([](Request&, ArrayView& out) { out.writable = false; }, "read-only");
  refuses([](Request& request, ArrayView& out) { out.data = request.x.data; }, "overlaps x");
}

}  // namespace
}  // namespace edgefuse::testing
