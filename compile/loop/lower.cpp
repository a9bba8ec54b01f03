#include <algorithm>
#include <bit>

#include <edgefuse/compile/loop/body_builder.h>
#include <edgefuse/compile/loop/edge_sums.h>
#include <edgefuse/compile/loop/lower.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail::loop {
namespace {

int64_t most_elements(const Node& node) { return bound_of(node.rows()) * node.width(); }

// Computes each node's element at a symbolic, row-major index.
class Lowering {
 public:
  Lowering(const Dataflow& flow, const std::vector<bool>& materialised, const Target& target)
      : flow_(flow), materialised_(materialised), target_(target) {}

  std::optional<Body> run(const std::vector<Value>& members, const IterationSpace& space) {
    body_.space = space;
    row_ = b_.along(kRow, bound_of(space.rows));
    const Node* sweep = first_segment(flow_, members);
    if (sweep != nullptr) walks(*sweep);
    for (const Value member : members) {
      if (!(is_on_edges(flow_, member, sweep) ? add_edge_store(member) : add_store(member)))
        return std::nullopt;
    }
    return std::move(body_);
  }

 private:
  // A small matrix that the kernel computes is stored a second time, which spares a launch.
  bool add_transposed_store(Value member) {
    constexpr int64_t kMostElements = 1 << 18;
    const Node& node = flow_[member];
    if (!target_.gpu || !node.is(prim::kTranspose) || node.type.shape.size() != 2 ||
        node.numel().varies() || node.numel().fixed() > kMostElements || body_.space.by_parts)
      return false;
    const auto source =
        std::ranges::find(body_.stores, strip_reshapes(flow_, node.inputs[0]), &Store::buffer);
    if (source == body_.stores.end() || !source->wide || source->partial || source->scattered)
      return false;
    const int64_t rows = node.width(), columns = node.rows().fixed();
    body_.stores.push_back({.buffer = member,
                            .index = b_.restride(source->index, {rows, columns}, {1, rows}),
                            .value = source->value,
                            .wide = true,
                            .scattered = true});
    return true;
  }

  bool add_store(Value member) {
    if (add_transposed_store(member)) return true;
    const IterationSpace& space = body_.space;
    const Node& node = flow_[member];
    const Node& covered = covered_by(flow_, member);
    const Size groups = space.rows * space.groups;
    const bool wide = covered.numel() != groups;
    const bool by_row = node.is(prim::kSegment) || node.is(ir::kPartial);
    const Size ratio = covered.numel().divided_by(groups * space.channels).value_or(0);
    const int64_t parts = !wide ? 1 : ratio.varies() ? 0 : ratio.fixed();
    const int64_t most_parts = space.by_parts && !node.is(ir::kPartial) ? kMostParts : 1;
    if (parts < 1 || parts > most_parts || (by_row && covered.rows() != space.rows) ||
        (node.is(prim::kSegment) && !walks(node))) {
      return false;
    }
    Index within_row = b_.along(kGroup, space.groups);
    if (wide) within_row = within_row * space.channels + b_.along(kChannel, space.channels);
    const int64_t part_width = space.groups * (wide ? space.channels : 1);
    const Index index = row_ * (parts * part_width) + within_row;
    body_.largest_index =
        std::max({body_.largest_index, most_elements(covered), most_elements(node)});

    if (node.is(ir::kPartial)) {
      if (body_.parts != 0 && node.rows() != body_.parts) return false;
      body_.parts = node.rows().fixed();
      body_.stores.push_back(
          {member, within_row, element(node.inputs[0], index), wide, node.attributes.reducer});
    } else {
      for (int64_t part = 0; part < parts; ++part) {
        const Index place = index + Index{{}, part * part_width};
        body_.stores.push_back({member, place, compute(member, place), wide, std::nullopt});
      }
    }
    return !out_of_reach_;
  }

  bool add_edge_store(Value member) {
    const Node& node = flow_[member];
    const int64_t groups = body_.space.groups;
    if (node.width() != groups) return false;
    const Index index = edge_ * groups + b_.along(kGroup, groups);
    const Id value = compute(member, index);
    body_.largest_index = std::max(body_.largest_index, most_elements(node));
    body_.stores.push_back({member, index, value, false, std::nullopt, along_edges_});
    return !out_of_reach_ && body_.sweeps[value] == 0;
  }

  // Adopts the reduction's relation, unless the kernel already walks another.
  bool walks(const Node& node) {
    if (!body_.sweep) {
      const Size edges = flow_[node.inputs[SegmentIndex]].rows();
      body_.sweep = {node.inputs[SegmentIndex], node.inputs[SegmentPermutation],
                     node.inputs[SegmentRowPointers], edges.expected()};
      along_edges_ = b_.add({.code = Code::Axis,
                             .size = bound_of(edges),
                             .likely_size = edges.expected(),
                             .axis = kEdge});
      edge_ = index_load(body_.sweep->permutation, BodyBuilder::term(along_edges_), edges);
    }
    return body_.sweep->row_pointers == node.inputs[SegmentRowPointers];
  }

  Id element(Value value, const Index& index) {
    if (const auto store = std::ranges::find(body_.stores, value, &Store::buffer);
        store != body_.stores.end()) {
      const auto same = std::find_if(store, body_.stores.end(), [&](const Store& part) {
        return part.buffer == value && part.index == index;
      });
      out_of_reach_ = out_of_reach_ || store->partial || same == body_.stores.end();
      return (same == body_.stores.end() ? store : same)->value;
    }
    if (materialised_[value]) {
      return b_.add(
          {.code = Code::Load, .dtype = flow_[value].type.dtype, .index = index, .buffer = value});
    }
    const auto known = computed_.find({value, index});
    if (known != computed_.end()) return known->second;
    const Id id = compute(value, index);
    computed_[{value, index}] = id;
    return id;
  }

  Id compute(Value value, const Index& index) {
    const Node& node = flow_[value];
    switch (node.kind()) {
      case Kind::Full:
        return b_.constant(node.attributes.value, node.type.dtype);
      case Kind::Iota:
        return b_.position(index);
      case Kind::Random:
        return random(node, index);
      case Kind::Pointwise:
        return pointwise(node, index);
      case Kind::Reshape:
        return element(node.inputs[0], index);
      case Kind::Expand:
        return broadcast(node.inputs[0], node, index);
      case Kind::Transpose:
      case Kind::Slice:
        return strided(node, index);
      case Kind::Concat:
        return concat(node, index);
      case Kind::Reduce:
        return reduce(node, index);
      case Kind::Gather:
        return gather(node, index);
      case Kind::Segment:
        return segment(node, index);
      default:
        fail("internal error: {} reached a fused kernel", node.op->name);
    }
  }

  Id random(const Node& node, const Index& index) {
    const Id key = b_.add({.code = Code::RandomKey,
                           .arguments = {element(node.inputs[0], {})},
                           .size = static_cast<int64_t>(node.attributes.counter)});
    const Id draw =
        b_.add({.code = Code::Draw, .dtype = DType::Int32, .arguments = {key}, .index = index});
    if (node.is(prim::kUniform)) {
      const Id number =
          b_.add({.code = Code::Uniform, .dtype = DType::Float32, .arguments = {draw}});
      return b_.call(ScalarFn::Cast, node.type.dtype, {number});
    }
    return b_.add({.code = Code::Dropout,
                   .dtype = node.type.dtype,
                   .arguments = {draw},
                   .number = node.attributes.probability});
  }

  Id broadcast(Value input, const Node& result, const Index& index) {
    const Shape shape = bounded(flow_[input].type.shape), target = bounded(result.type.shape);
    if (flow_[input].is(prim::kFull)) return element(input, {});
    const Shape strides = broadcast_strides(shape, contiguous_strides(shape), target);
    return element(input, b_.restride(index, target, strides));
  }

  Id pointwise(const Node& node, const Index& index) {
    std::vector<Id> arguments;
    arguments.reserve(node.inputs.size());
    for (const Value input : node.inputs) arguments.push_back(broadcast(input, node, index));
    const ScalarFn function = node.op->function;
    return b_.add({.code = Code::Call,
                   .dtype = node.type.dtype,
                   .arguments = std::move(arguments),
                   .function = function,
                   .custom = function == ScalarFn::Custom ? node.op : nullptr,
                   .narrow = function == ScalarFn::Cast && is_half(node.attributes.dtype)
                                 ? node.attributes.dtype
                                 : DType::Float32});
  }

  Id strided(const Node& node, const Index& index) {
    const Attributes& view = node.attributes;
    Shape strides = contiguous_strides(bounded(flow_[node.inputs[0]].type.shape));
    if (node.is(prim::kTranspose)) std::swap(strides[view.dim], strides[view.other_dim]);
    const Index start{{}, view.begin.fixed() * strides[view.dim]};
    return element(node.inputs[0], b_.restride(index, bounded(node.type.shape), strides) + start);
  }

  // Every part that the index can reach is read, at the nearest place that it has, and the right
  // one is selected.
  Id concat(const Node& node, const Index& index) {
    const Shape shape = bounded(node.type.shape);
    const int64_t dim = node.attributes.dim;
    const int64_t block = extent(shape, dim, std::ssize(shape));
    const Index outer = dim == 0 ? Index{} : b_.quotient(index, block);
    const Index place = dim == 0 ? index : b_.remainder(index, block);
    Id result = -1;
    int64_t begin = 0;
    for (const Value part : node.inputs) {
      const int64_t size = extent(bounded(flow_[part].type.shape), dim, std::ssize(shape));
      if (place.constant < begin + size && b_.largest(place) >= begin) {
        const Id value = element(part, outer * size + b_.clamp(place + Index{{}, -begin}, size));
        result = result < 0 ? value : b_.select(is_below(place, begin), result, value);
      }
      begin += size;
    }
    return result;
  }

  Id is_below(const Index& index, int64_t limit) {
    const Id bound = b_.constant(static_cast<double>(limit), DType::Int64);
    return b_.call(ScalarFn::Less, DType::Bool, {b_.position(index), bound});
  }

  Index index_load(Value buffer, const Index& place, const Size& range) {
    return BodyBuilder::term(b_.add({.code = Code::Load,
                                     .dtype = DType::Int32,
                                     .index = place,
                                     .size = bound_of(range),
                                     .likely_size = range.expected(),
                                     .buffer = buffer}));
  }

  Index row_named_by(Value relation, const Index& place, const Size& range) {
    if (materialised_[strip_reshapes(flow_, relation)])
      return index_load(strip_reshapes(flow_, relation), place, range);
    const Id row = element(relation, place);
    return BodyBuilder::term(b_.add({.code = Code::Clamp,
                                     .index = BodyBuilder::term(row),
                                     .size = bound_of(range),
                                     .likely_size = range.expected()}));
  }

  Id gather(const Node& node, const Index& index) {
    const Value x = node.inputs[0];
    const Value relation = node.inputs[1];
    const int64_t width = node.width();
    const Index element_row = b_.quotient(index, width);
    // Along the relation being walked, each of a row's edges leads back to that row.
    const bool own_row = body_.sweep && body_.sweep->index == relation && element_row == edge_ &&
                         flow_[x].rows() == body_.space.rows;
    out_of_reach_ = out_of_reach_ || std::ranges::find(body_.stores, strip_views(flow_, relation),
                                                       &Store::buffer) != body_.stores.end();
    const Index row = own_row ? row_ : row_named_by(relation, element_row, flow_[x].rows());
    return element(x, row * width + b_.remainder(index, width));
  }

  Id segment(const Node& node, const Index& index) {
    const int64_t width = node.width();
    const Id term = element(node.inputs[SegmentTerms], edge_ * width + b_.remainder(index, width));
    const Reducer reducer = node.attributes.reducer;
    const Id along = along_edges_;
    if (reducer == Reducer::Sum) return sum_over_edges(b_, term, along, /*online=*/target_.gpu);
    const Id result = fold(reducer, term, edge_,
                           [&](Reducer plain, Id terms) { return b_.reduce(plain, terms, along); });

    return b_.unless_empty(result, gives_position(reducer) ? -1 : 0);
  }

  // Across the channels if they are free and fit, in a serial loop if not, or both if it is long.
  Id reduce(const Node& node, const Index& index) {
    const Shape shape = bounded(flow_[node.inputs[0]].type.shape);
    const int64_t length = shape[node.attributes.dim];
    const int64_t inner = extent(shape, node.attributes.dim + 1, std::ssize(shape));
    const Axes used = body_.axes_of(index);
    const int64_t channels = body_.space.channels;
    const bool across = (used & kChannel) == 0 && channels <= kMostReducedChannels &&
                        (inner == 1 || target_.gpu) &&
                        (length == channels || (length > channels && channels >= 32));
    const int64_t lanes = across ? channels : 1;
    const int64_t steps = ceil_div(length, lanes);
    const Axes loop = std::max(kFirstLoop, std::bit_floor(used) << 1);
    const Index place = b_.along(loop, steps) * lanes + b_.along(kChannel, lanes);

    const Id term =
        element(node.inputs[0], b_.quotient(index, inner) * (length * inner) +
                                    b_.clamp(place, length) * inner + b_.remainder(index, inner));
    return fold(node.attributes.reducer, term, place, [&](Reducer plain, Id terms) {
      if (steps * lanes > length) {
        terms = b_.select(is_below(place, length), terms,
                          b_.constant(identity_of(plain), body_[terms].dtype));
      }
      if (steps > 1) terms = b_.reduce(plain, terms, b_.axis(loop, steps));
      return lanes > 1 ? b_.reduce(plain, terms, b_.axis(kChannel, lanes)) : terms;
    });
  }

  // The position of an extreme is the least place whose term equals it. Testing equality is safe
  // here only: within one kernel, the term is the same instructions, never contracted.
  template <class Reduce>
  Id fold(Reducer reducer, Id term, const Index& place, const Reduce& reduce_terms) {
    if (!gives_position(reducer)) return reduce_terms(reducer, term);
    const Id extreme = reduce_terms(reducer == Reducer::ArgMax ? Reducer::Max : Reducer::Min, term);
    const auto equal = [&](Id a, Id b) { return b_.call(ScalarFn::Equal, DType::Bool, {a, b}); };
    const Id is_nan = b_.call(ScalarFn::Not, DType::Bool, {equal(term, term)});
    const Id wins = b_.call(ScalarFn::Or, DType::Bool, {equal(term, extreme), is_nan});
    const Id nowhere = b_.constant(identity_of(Reducer::Min), DType::Int64);
    return reduce_terms(Reducer::Min, b_.select(wins, b_.position(place), nowhere));
  }

  const Dataflow& flow_;
  const std::vector<bool>& materialised_;
  const Target& target_;
  BodyBuilder b_;
  Body& body_ = b_.body;
  Index row_;
  Id along_edges_ = -1;
  Index edge_;  ///< The caller's number for the edge being walked.
  std::map<std::pair<Value, Index>, Id> computed_;
  bool out_of_reach_ = false;
};

}  // namespace

std::optional<Body> lower(const Dataflow& flow, const std::vector<bool>& materialised,
                          const std::vector<Value>& members, const IterationSpace& space,
                          const Target& target) {
  return Lowering(flow, materialised, target).run(members, space);
}

Shape bounded(const Dims& dims) {
  Shape shape(dims.size());
  std::ranges::transform(dims, shape.begin(), bound_of);
  return shape;
}

const Node* first_segment(const Dataflow& flow, const std::vector<Value>& members) {
  const auto found =
      std::ranges::find_if(members, [&](Value member) { return flow[member].is(prim::kSegment); });
  return found == members.end() ? nullptr : &flow[*found];
}

bool is_on_edges(const Dataflow& flow, Value member, const Node* segment) {
  const Node& node = flow[member];
  return segment != nullptr && node.rows() != 1 && node.rows() != segment->rows() &&
         node.rows() == flow[segment->inputs[SegmentIndex]].rows() &&
         (node.kind() == Kind::Pointwise || (node.is(prim::kReduce) && node.attributes.dim > 0));
}

const Node& covered_by(const Dataflow& flow, Value member) {
  return flow[member].is(ir::kPartial) ? flow[flow[member].inputs[0]] : flow[member];
}

}  // namespace edgefuse::detail::loop
