#include <cuda_runtime_api.h>

#include "serving/count_allocations.h"
#include "serving/query.h"
#include "support/checks.h"

namespace edgefuse::testing {
namespace {

class DeviceBuffers : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!Device::cuda_available()) GTEST_SKIP() << "no GPU";
    model.to(Device::cuda());
    ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  }
  void TearDown() override {
    if (stream != nullptr) cudaStreamDestroy(stream);
  }

  GAT model{6, 3, {.hidden = 4, .heads = 2}};
  cudaStream_t stream = nullptr;
};

TEST_F(DeviceBuffers, AreUsedInPlaceAndInTheOrderOfTheCallersStream) {
  const Predictor predictor(model, 6);
  Predictor::Context context(predictor, {.stream = stream});
  const Tensor ballast = empty({1 << 27}, {.device = Device::cuda()});
  for (const int64_t nodes : {50, 3000, 7}) {
    const Query query(nodes, 6 * nodes, 6);
    const Query placed = query.to(Device::cuda());
    const Tensor x = full_like(placed.x, NAN);
    const Tensor out = full({nodes, 3}, NAN, like(x));
    x.device().synchronize();
    Request request = query.request();
    request.x = Query::view(x);
    const ArrayView view = Query::view(out);
    for (int round = 0; round < 3; ++round) {
      // The features arrive only after other work.
      cudaMemsetAsync(ballast.mutable_data<float>(), 0, 4 * ballast.numel(), stream);
      cudaMemcpyAsync(x.mutable_data<float>(), placed.x.data<float>(), 4 * x.numel(),
                      cudaMemcpyDefault, stream);
      const int64_t before = allocations_so_far();
      context.run(request, view);
      EXPECT_TRUE(round < 2 || allocations_so_far() == before) << allocations_so_far() - before;
      ASSERT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
      EXPECT_TRUE(agree(out.to(Device::cpu()), query.eagerly(model)));
    }
  }
}

TEST_F(DeviceBuffers, MixWithHostBuffersInAnyWay) {
  const Predictor predictor(model, 6);
  Predictor::Context context(predictor);
  for (const auto& [nodes, edges] : {std::pair{40, 200}, {30000, 90000}, {3, 0}}) {
    const Query query(nodes, edges, 6);
    const Query placed = query.to(Device::cuda());
    const Tensor shifted = cat({zeros({1}), query.x.flatten()}).to(Device::cuda());
    for (const ArrayView& x : {Query::view(query.x), Query::view(placed.x),
                               ArrayView(shifted.data<float>() + 1, nodes, 6, Device::cuda())}) {
      for (const Device where : {Device::cpu(), Device::cuda()}) {
        const Tensor out = full({nodes, 3}, NAN, {.device = where});
        Device::cuda().synchronize();
        Request request = placed.request();
        request.x = x;
        context.run(request, Query::view(out));
        EXPECT_TRUE(agree(out.to(Device::cpu()), query.eagerly(model))) << nodes;
      }
    }
  }
}

}  // namespace
}  // namespace edgefuse::testing
