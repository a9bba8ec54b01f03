#include <edgefuse/compile/passes/rows/stored_matmul.h>
#include <edgefuse/compile/passes/rows/stored_shape.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {
namespace {

constexpr int64_t kMostSpelledOut = 64;

// A matrix in memory, and whether it enters the product transposed.
struct Factor {
  Factor transposed() const { return {data, !is_transposed}; }

  Tensor data;
  bool is_transposed = false;
};

Tensor flat_product(const Factor& a, const Factor& b, const Dims& sizes) {
  return apply(ir::kFlatMatmul, {a.data, b.data},
               {.shape = sizes,
                .transpose_a = a.is_transposed,
                .transpose_b = b.is_transposed,
                .precision = precision()});
}

// Of [m, k] and [k, n].
Tensor product(const Factor& a, const Factor& b, const Size& m, const Size& n, const Size& k) {
  if (n.varies() && !m.varies()) return product(b.transposed(), a.transposed(), n, m, k);
  if (m.varies() && (n.varies() || k.varies())) return flat_product(a, b, {m, n, k});
  return apply(prim::kMatmul, {a.data, b.data},
               {.transpose_a = a.is_transposed, .transpose_b = b.is_transposed});
}

Dims matrix_shape(const Stored& x) { return {x.shape.end() - 2, x.shape.end()}; }

// One matrix of a batch whose size does not vary.
Factor factor(const Stored& x, int64_t batches, int64_t number, bool transposes) {
  const Dims shape = matrix_shape(x);
  Dims batched = stored_shape(shape);
  const int64_t dim = shape.varies() ? 1 : 0;
  batched.insert(batched.begin() + dim, batches);
  const Tensor data = x.shape.size() == 2 ? x.data : reshaped(x.data, batched).select(dim, number);
  return {data, transposes != (shape[1].varies() && !shape[0].varies())};
}

void run_flat_matmul(const Call& call, const Tensor& out) {
  const Shape sizes = call.attributes.shape.fixed();
  if (sizes[2] == 0) return copy_into(out, literal(0, out.dtype(), out.device()));
  MatmulArgs args = matmul_args(call, out);
  args.m = sizes[0];
  args.n = sizes[1];
  args.k = sizes[2];
  backend(out.device()).matmul(args);
}

Tensor flat_matmul_gradient(const Backward& backward, size_t input) {
  const Dims& sizes = backward.attributes.shape;
  const Size &m = sizes[0], &n = sizes[1], &k = sizes[2];
  const Factor a{backward.in[0], backward.attributes.transpose_a};
  const Factor b{backward.in[1], backward.attributes.transpose_b}, grad{backward.grad};
  if (input == 0) {
    return a.is_transposed ? flat_product(b, grad.transposed(), {k, m, n})
                           : flat_product(grad, b.transposed(), {m, k, n});
  }
  return b.is_transposed ? flat_product(grad.transposed(), a, {n, k, m})
                         : flat_product(a.transposed(), grad, {k, n, m});
}

}  // namespace

const Primitive ir::kFlatMatmul{.name = "flat_matmul",
                                .kind = Kind::Library,
                                .infer =
                                    [](const Call& call) {
                                      const Dims& sizes = call.attributes.shape;
                                      return TensorType{stored_shape({sizes[0], sizes[1]}),
                                                        call.in[0].dtype(), call.in[0].device()};
                                    },
                                .run = run_flat_matmul,
                                .gradient = flat_matmul_gradient};

Tensor stored_matmul(const Node& matmul, const Stored& a, const Stored& b) {
  const Attributes& flags = matmul.attributes;
  const Dims& shape = matmul.type.shape;
  const bool maps_features = matmul.is(prim::kMatmul)
                                 ? !flags.transpose_a && !b.shape.varies()
                                 : !matrix_shape(a).varies() && !matrix_shape(b).varies();
  if (maps_features) return apply(*matmul.op, {a.data, b.data}, flags);

  const Size batch = shape.extent(0, std::ssize(shape) - 2);
  if (a.shape.size() != b.shape.size() || batch.varies() || batch == 0 ||
      batch.fixed() > kMostSpelledOut)
    return {};
  const Size &m = shape[shape.size() - 2], &n = shape.back();
  const Size k = matrix_shape(a)[flags.transpose_a ? 0 : 1];
  Inputs products;
  for (int64_t number = 0; number < batch.fixed(); ++number) {
    products.push_back(product(factor(a, batch.fixed(), number, flags.transpose_a),
                               factor(b, batch.fixed(), number, flags.transpose_b), m, n, k));
  }
  return reshaped(products.size() == 1 ? products[0] : stack(products, shape.varies() ? 1 : 0),
                  stored_shape(shape));
}

}  // namespace edgefuse::detail
