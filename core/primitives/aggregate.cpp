// Eager mode's one fast path: a weighted sum of neighbours that makes no tensor of messages, and
// the dot product along edges that its gradient needs. Node values are [nodes, heads, channels].

#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/relation_view.h>

namespace edgefuse::detail {
namespace {

enum AggregateInput : uint8_t { X, Other, Sources, Targets };

Tensor weighted_sum(const Tensor& x, const Tensor& weight, const Tensor& from, const Tensor& to,
                    const Tensor& shaped_like) {
  return apply(prim::kAggregate, {x, weight, from, to}, {.segments = rows_of(shaped_like)});
}

EdgeArgs edge_args(const Call& call, const Inputs& values, const RelationView& targets,
                   const Tensor& out) {
  const Shape& shape = values[X].shape();
  return {.dtype = out.dtype(),
          .targets = targets,
          .sources = address_as<int32_t>(call.in[Sources]),
          .num_sources = shape[0],
          .heads = shape[1],
          .channels = shape[2],
          .x = address(values[X]),
          .other = address(values[Other]),
          .out = address(out)};
}

Inputs packed_values(const Call& call) { return {packed(call.in[X]), packed(call.in[Other])}; }

Tensor source_values(const Call& call) {
  return apply(prim::kGather, {call.in[X], call.in[Sources]});
}

void run_aggregate(const Call& call, const Tensor& out) {
  if (call.in[Targets].numel() == 0) {
    copy_into(out, literal(0, out.dtype(), out.device()));
    return;
  }
  const Inputs values = packed_values(call);
  const RelationView targets = csr_view(call.in[Targets], out.size(0));
  backend(out.device()).aggregate(edge_args(call, values, targets, out));
}

void run_edge_dot(const Call& call, const Tensor& out) {
  const Inputs values = packed_values(call);
  const RelationView targets = index_view(call.in[Targets], values[Other].shape()[0]);
  backend(out.device()).edge_dot(edge_args(call, values, targets, out));
}

Tensor aggregate_gradient(const Backward& b, size_t input) {
  if (input == X) return weighted_sum(b.grad, b.in[Other], b.in[Targets], b.in[Sources], b.in[X]);
  return apply(prim::kEdgeDot, {b.in[X], b.grad, b.in[Sources], b.in[Targets]});
}

Tensor edge_dot_gradient(const Backward& b, size_t input) {
  if (input == X) return weighted_sum(b.in[Other], b.grad, b.in[Targets], b.in[Sources], b.in[X]);
  return weighted_sum(b.in[X], b.grad, b.in[Sources], b.in[Targets], b.in[Other]);
}

}  // namespace

const Primitive prim::kAggregate{.name = "aggregate",
                                 .kind = Kind::FastPath,
                                 .infer =
                                     [](const Call& call) {
                                       TensorType type = type_of(call.in[X]);
                                       type.shape.front() = call.attributes.segments;
                                       return type;
                                     },
                                 .run = run_aggregate,
                                 .decompose =
                                     [](const Call& call) {
                                       const Tensor messages =
                                           call.in[Other].unsqueeze(-1) * source_values(call);
                                       return apply(prim::kSegment, {messages, call.in[Targets]},
                                                    {.segments = call.attributes.segments});
                                     },
                                 .gradient = aggregate_gradient,
                                 .saves = Saves::Operands};

// Only eager backward passes use it, so it is never traced.
const Primitive prim::kEdgeDot{
    .name = "edge_dot",
    .kind = Kind::Library,
    .infer =
        [](const Call& call) {
          const Tensor& x = call.in[X];
          return TensorType{{call.in[Sources].numel(), x.shape()[1]}, x.dtype(), x.device()};
        },
    .run = run_edge_dot,
    .gradient = edge_dot_gradient,
    .saves = Saves::Operands};

}  // namespace edgefuse::detail
