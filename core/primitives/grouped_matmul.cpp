// Products in which each row has the matrix of its group. The rows stay in the caller's order:
// kernels find a group's through the relation's CSR.

#include <algorithm>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/graph/relation.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/relation_view.h>

namespace edgefuse {
namespace detail {
namespace {

// Left is x. Right is the matrices, or the other rows of an outer product.
enum GroupedInput : uint8_t { Left, Right, Index, Permutation, RowPointers };

int64_t groups_of(const Call& call) { return call.in[RowPointers].numel() - 1; }

Tensor product(const Call& call, const Tensor& x, const Tensor& matrices, bool transposed) {
  return apply(prim::kGroupedMatmul,
               {x, matrices, call.in[Index], call.in[Permutation], call.in[RowPointers]},
               {.transpose_b = transposed});
}

// Slabs give a few small results enough parallel work, and are added in a fixed order.
Tensor outer(const Call& call, const Tensor& x, const Tensor& y) {
  return apply(prim::kGroupedOuter,
               {x, y, call.in[Index], call.in[Permutation], call.in[RowPointers]})
      .sum(1);
}

TensorType infer_product(const Call& call) {
  TensorType type = type_of(call.in[Left]);
  type.shape.back() = call.in[Right].size(call.attributes.transpose_b ? 1 : 2);
  return type;
}

TensorType infer_outer(const Call& call) {
  constexpr int64_t kEnoughSums = int64_t{1} << 21;
  constexpr int64_t kMostSlabs = 128;
  const int64_t k = call.in[Left].size(1), n = call.in[Right].size(1);
  const int64_t slabs = std::clamp<int64_t>(kEnoughSums / (groups_of(call) * k * n), 1, kMostSlabs);
  return {{groups_of(call), slabs, k, n}, call.in[Left].dtype(), call.in[Left].device()};
}

template <void (Backend::*kKernel)(const GroupedArgs&)>
void run_grouped(const Call& call, const Tensor& out) {
  const Tensor x = packed(call.in[Left]), other = packed(call.in[Right]);
  RelationView groups = index_view(call.in[Index], groups_of(call));
  groups.permutation = address_as<int32_t>(call.in[Permutation]);
  groups.row_pointers = address_as<int32_t>(call.in[RowPointers]);
  (backend(out.device()).*kKernel)({.dtype = out.dtype(),
                                    .groups = groups,
                                    .k = x.size(1),
                                    .n = out.size(-1),
                                    .transpose_b = call.attributes.transpose_b,
                                    .slabs = out.size(1),
                                    .x = address(x),
                                    .other = address(other),
                                    .out = address(out)});
}

Tensor product_gradient(const Backward& b, size_t input) {
  const bool transposed = b.attributes.transpose_b;
  if (input == Left) return product(b, b.grad, b.in[Right], !transposed);
  return transposed ? outer(b, b.grad, b.in[Left]) : outer(b, b.in[Left], b.grad);
}

// Only their sum is ever used, so every slab has the gradient of the first.
Tensor outer_gradient(const Backward& b, size_t input) {
  return product(b, b.in[input == Left ? Right : Left], b.grad.select(1, 0), input == Left);
}

}  // namespace

const Primitive prim::kGroupedMatmul{.name = "grouped_matmul",
                                     .kind = Kind::Library,
                                     .infer = infer_product,
                                     .run = run_grouped<&Backend::grouped_matmul>,
                                     .gradient = product_gradient,
                                     .saves = Saves::Operands};

const Primitive prim::kGroupedOuter{.name = "grouped_outer",
                                    .kind = Kind::Library,
                                    .infer = infer_outer,
                                    .run = run_grouped<&Backend::grouped_outer>,
                                    .gradient = outer_gradient,
                                    .saves = Saves::Operands};

}  // namespace detail

Tensor grouped_matmul(const Tensor& x, const Tensor& matrices, const Relation& relation) {
  if (!is_floating(x.dtype()) || x.dtype() != matrices.dtype() || x.dim() != 2 ||
      matrices.dim() != 3 || !same_rows(x, relation.index()) ||
      matrices.size(0) != relation.segments() || x.size(1) != matrices.size(1)) {
    fail("grouped_matmul: needs [{}, k] and [{}, k, n] of one floating-point type, not {} and {}",
         relation.elements(), relation.segments(), to_string(detail::type_of(x)),
         to_string(detail::type_of(matrices)));
  }
  if (detail::dims_of(x).numel() == 0 || matrices.numel() == 0) return matmul(x, matrices.sum(0));
  const auto [permutation, row_pointers] = detail::csr_of(relation.index(), relation.segments());
  return detail::apply(detail::prim::kGroupedMatmul,
                       {x, matrices, relation.index(), permutation, row_pointers});
}

}  // namespace edgefuse
