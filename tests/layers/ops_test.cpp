// Holds ops and losses against PyTorch on ties, zeros, no rows and NaN: see
// tests/fixtures/op_cases.py.

#include <edgefuse/serving.h>

#include "fixtures/fixture.h"
#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

using OfXAndY = Tensor (*)(const Tensor& x, const Tensor& y);

Tensor cube(const Tensor& x) { return x.unflatten(1, {2, 2}); }
Tensor groups(const Tensor& y) { return y.argmax(1); }

Tensor unique_parts(const Tensor& x) {
  const auto [values, inverse, counts] = unique(x);
  return cat({values, inverse.flatten(), counts});
}

Tensor dense(const Tensor& x, const Tensor& batch) {
  const auto [padded, mask] = to_dense_batch(x, Membership(batch, 4), -3, 2);
  return padded + 100 * mask.unsqueeze(2);
}

#define EDGEFUSE_OP_CASE(name, ...) \
  {#name,                           \
   []([[maybe_unused]] const Tensor& x, [[maybe_unused]] const Tensor& y) { return __VA_ARGS__; }}

std::map<std::string, OfXAndY> op_cases() {
  return {
      EDGEFUSE_OP_CASE(clamp, clamp(x, -0.5, 1.5)),
      EDGEFUSE_OP_CASE(clamp_tensors, clamp(x, y - 1, y + 0.25)),
      EDGEFUSE_OP_CASE(norm, norm(x, 1)),
      EDGEFUSE_OP_CASE(norm_whole, norm(x)),
      EDGEFUSE_OP_CASE(norm_p, norm(x, 1, 1, true) + norm(x, 3, 0)),
      EDGEFUSE_OP_CASE(normalize, normalize(x)),
      EDGEFUSE_OP_CASE(var, var(x, 1) + var(x, 0, false, true).sum()),
      EDGEFUSE_OP_CASE(var_whole, var(x)),
      EDGEFUSE_OP_CASE(std, edgefuse::std(x, 1)),
      EDGEFUSE_OP_CASE(logsumexp, logsumexp(x, 1, true) + logsumexp(x, 0)),
      EDGEFUSE_OP_CASE(keepdim, x.sum(1, true) * x.mean(1, true) + x.max(1, true)),
      EDGEFUSE_OP_CASE(max_whole, x.max()),
      EDGEFUSE_OP_CASE(min_whole, min(x)),
      EDGEFUSE_OP_CASE(split, split(x, {1, 3}, 1)[1] * split(x, 3, 1)[1]),
      EDGEFUSE_OP_CASE(chunk, chunk(x, 3, -1)[1]),
      EDGEFUSE_OP_CASE(one_hot, one_hot(y.argmax(1), 4) * x),
      EDGEFUSE_OP_CASE(masked_fill, masked_fill(x, isnan(x) | (y > 1), 7)),
      EDGEFUSE_OP_CASE(any_all, any(x, 1) + 2 * all(x, 1) + 4 * any(x) + 8 * all(x)),
      EDGEFUSE_OP_CASE(isfinite, isinf(1 / x) + 2 * isfinite(x)),
      EDGEFUSE_OP_CASE(makers,
                       x * linspace(-1, 2, 4, like(x)) + matmul(ones_like(x), eye(4, like(x)))),
      EDGEFUSE_OP_CASE(permute, x.unflatten(1, {2, 2}).permute({2, 0, 1})),
      EDGEFUSE_OP_CASE(einsum_gram, einsum("ni,nj->ij", {x, y})),
      EDGEFUSE_OP_CASE(einsum_rows, einsum("...i,...i", {x, y})),
      EDGEFUSE_OP_CASE(einsum_chain, einsum("ni,nj,mj->mi", {x, y, y})),
      EDGEFUSE_OP_CASE(einsum_batch, einsum("nij,nkj->nki", {cube(x), cube(y)})),
      EDGEFUSE_OP_CASE(einsum_trace, einsum("nii", {cube(x)})),
      EDGEFUSE_OP_CASE(cross, cross(x.slice(1, 1), y.slice(1, 0, -1))),
      EDGEFUSE_OP_CASE(matmul_vector, matmul(x, y.sum(0)) + matmul(y.select(1, 0), x).sum()),
      EDGEFUSE_OP_CASE(matmul_broadcast, matmul(matmul(cube(y).sum(0), cube(x)), eye(2, like(x)))),
      EDGEFUSE_OP_CASE(slice, x.slice(1, -3, -1) * x.select(1, -1).unsqueeze(1)),
      EDGEFUSE_OP_CASE(floor, floor(x) + 4 * round(x) + 16 * ceil(x)),
      EDGEFUSE_OP_CASE(remainder, remainder(x, y)),
      EDGEFUSE_OP_CASE(remainder_integers, remainder((4 * y).to(DType::Int64), -3)),
      EDGEFUSE_OP_CASE(acos, acos(x / 4)),
      EDGEFUSE_OP_CASE(atan2, atan2(x, relu(y))),
      EDGEFUSE_OP_CASE(expm1, expm1(x)),
      EDGEFUSE_OP_CASE(rsqrt, rsqrt(x)),
      EDGEFUSE_OP_CASE(cumsum, cumsum(x, 0) + cumsum(x, 1)),
      EDGEFUSE_OP_CASE(sort, sort(x).values + sort(x, 0, true).values),
      EDGEFUSE_OP_CASE(argsort, argsort(x, 0) + 8 * argsort(x, -1, true)),
      EDGEFUSE_OP_CASE(topk, topk(x.detach(), 2).values * y.slice(1, 0, 2)),
      EDGEFUSE_OP_CASE(topk_rows, topk(x, 2, 0, false).values),
      EDGEFUSE_OP_CASE(segment_sort,
                       segment_sort(x.select(1, 1), Relation(groups(y), 3), true).values),
      EDGEFUSE_OP_CASE(segment_topk,
                       segment_topk(x.select(1, 1), Relation(groups(y), 3), 2).values),
      EDGEFUSE_OP_CASE(searchsorted, searchsorted(sort(y.select(1, 0)).values,
                                                  masked_fill(x, isnan(x), 1), true)),
      EDGEFUSE_OP_CASE(gather,
                       gather(x, 1, y.argmin(1, true)) + gather(x, 0, (y > 9).to(DType::Int64))),
      EDGEFUSE_OP_CASE(index_put, index_put(y, {y.select(1, 0) > 0}, x.rows(y.select(1, 0) > 0))),
      EDGEFUSE_OP_CASE(index_put_sum, index_put(y, {-groups(y), groups(y)}, x.select(1, 1), true)),
      EDGEFUSE_OP_CASE(masked_rows, x.rows(x.select(1, 1) > 0) * y.rows(x.select(1, 1) > 0)),
      EDGEFUSE_OP_CASE(unique, unique_parts(x)),
      EDGEFUSE_OP_CASE(to_dense_batch, dense(x, groups(y))),
      EDGEFUSE_OP_CASE(degree, degree(groups(y), 4)),
      EDGEFUSE_OP_CASE(l1_loss, l1_loss(x, y)),
      EDGEFUSE_OP_CASE(huber_loss, huber_loss(x, y, 0.75)),
      EDGEFUSE_OP_CASE(kl_div, kl_div(x, relu(y), {.batchmean = true})),
      EDGEFUSE_OP_CASE(kl_div_logs, kl_div(x, y, {.log_target = true})),
      EDGEFUSE_OP_CASE(nll_loss, nll_loss(x, groups(y), {.ignore_index = 2})),
      EDGEFUSE_OP_CASE(smoothed, cross_entropy(x, groups(y), {linspace(1, 2, 4, like(x)), 2, 0.2})),
      EDGEFUSE_OP_CASE(soft_labels,
                       cross_entropy(x, softmax(y, 1), {linspace(1, 2, 4, like(x)), {}, 0.2})),
  };
}

#undef EDGEFUSE_OP_CASE

// NaN and the infinities must be in the same places.
::testing::AssertionResult agree_where_finite(const Tensor& given, const Tensor& expected) {
  const Tensor actual = given.detach().to(Device::cpu());
  const auto kinds = [](const Tensor& x) { return isnan(x) + where(isinf(x), x, 0); };
  if (actual.shape() == expected.shape() && identical(kinds(actual), kinds(expected)) &&
      agree(where(isfinite(actual), actual, 0), where(isfinite(expected), expected, 0)))
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << actual << "\nis not\n" << expected;
}

void expect_ops_to_agree(Mode mode, Device device, size_t first = 0, size_t stride = 1) {
  const auto fixtures = load_fixtures("ops.json");
  const Fixture& inputs = fixtures.at("inputs");
  ASSERT_EQ(op_cases().size() + 1, fixtures.size());
  for (size_t number = 0; const auto& [name, op] : op_cases()) {
    if (number++ % stride != first) continue;
    const Fixture& expected = fixtures.at(name);
    const bool has_a_gradient = expected.contains("gradient:ties");
    auto run = compile(
        [&, function = op](const Tensor& x, const Tensor& y) {
          const Tensor out = function(x, y).to(DType::Float64);
          const Tensor cotangent = cos(where(isfinite(out), out.detach(), 0));
          return std::vector{out.detach(),
                             has_a_gradient ? grad((out * cotangent).sum(), {x})[0] : y};
        },
        {.mode = mode, .dynamic = Dynamic::On, .fullgraph = true});
    for (const std::string kind : {"ties", "zeros", "nan", "empty"}) {
      SCOPED_TRACE(::testing::Message() << name << " on " << kind);
      const auto call = [&] {
        std::vector<Tensor> results =
            run(inputs.at("x:" + kind).to(device).clone().set_requires_grad(),
                inputs.at("y:" + kind).to(device));
        device.synchronize();
        return results;
      };
      if (!expected.contains("out:" + kind)) {
        EXPECT_THROW(call(), Error);
        continue;
      }
      std::vector<Tensor> results;
      EXPECT_NO_THROW(results = call());
      if (results.empty()) continue;
      EXPECT_TRUE(agree_where_finite(results[0], expected.at("out:" + kind)));
      if (expected.contains("gradient:" + kind)) {
        EXPECT_TRUE(agree_where_finite(results[1], expected.at("gradient:" + kind)))
            << "the gradient";
      }
      if (kind != "empty") {
        EXPECT_LE(run.report().compilations, 1);
      }
    }
  }
}

EDGEFUSE_DEVICE_SUITE(LikePyTorch);

TEST_P(LikePyTorch, Eager) { expect_ops_to_agree(Mode::Eager, device()); }
TEST_P(LikePyTorch, CompiledFirstHalf) { expect_ops_to_agree(Mode::Captured, device(), 0, 2); }
TEST_P(LikePyTorch, CompiledSecondHalf) { expect_ops_to_agree(Mode::Captured, device(), 1, 2); }

}  // namespace
}  // namespace edgefuse::testing
