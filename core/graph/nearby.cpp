#include <algorithm>
#include <cmath>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/graph/nearby.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops/elementwise.h>
#include <edgefuse/core/ops/reductions.h>
#include <edgefuse/core/primitives/invocation.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse {
namespace {

using detail::rows_of;

Tensor periodic_rows(const Tensor& points, const NearbyOptions& options) {
  if (!options.cell.defined()) return zeros({3, 3}, {points.dtype(), points.device()});
  if (options.cell.dim() < 2 || options.cell.size(-2) != 3 || points.size(1) != 3)
    fail(
        "a cell must be [3, 3] or [graphs, 3, 3], for points of 3 coordinates; these are {} and {}",
        to_string(detail::dims_of(options.cell)), to_string(detail::dims_of(points)));
  Tensor cell = options.cell;
  for (int64_t axis = 0; axis < 3; ++axis) {
    if (!options.pbc[axis]) cell = where(eq(arange(3, cell.device()).unsqueeze(1), axis), 0, cell);
  }
  return cell;
}

// With no room and no message, the kernel only counts.
int64_t count_edges(const detail::Inputs& inputs, const detail::Attributes& attributes,
                    int64_t limit) {
  const auto room_for = [&](const Shape& shape, DType dtype) {
    return empty(shape, {dtype, inputs[0].device()});
  };
  const detail::Inputs results{room_for({0}, DType::Int32), room_for({0}, DType::Int32),
                               room_for({}, DType::Int64)};
  detail::prim::kNeighbors.run_jobs(
      std::array{detail::Invocation{{detail::prim::kNeighbors, inputs, attributes}, results}});
  const auto count = results.back().item<int64_t>();
  if (count > std::min<int64_t>(limit, INT32_MAX - 1))
    fail("there would be {} edges; the limit is {}", count,
         std::min<int64_t>(limit, INT32_MAX - 1));
  return count;
}

NeighborList edges_within(const char* name, const Tensor& points, double radius, int64_t most,
                          bool sorts, const NearbyOptions& options) {
  if (points.dim() != 2 || points.size(1) == 0)
    fail("{}: expected [points, coordinates], got {}", name, to_string(detail::dims_of(points)));
  const Tensor fixed = points.detach().to(DType::Float64);
  require(all(isfinite(fixed), 1), fixed.sum(1),
          fmt::format("{}: point {{position}} has the coordinate {{value}}", name));
  return detail::concerning(name, [&] {
    if (most < 0) fail("a point cannot have {} neighbours", most);
    if (options.capacity < 1 || options.capacity >= INT32_MAX)
      fail("the capacity cannot be {}", options.capacity);
    const bool is_limited = most < INT32_MAX;
    if (std::isinf(radius) && !is_limited && options.cell.defined())
      fail("in a periodic cell, a point needs a cutoff or a number of neighbours");

    const Size count = rows_of(points);
    const int64_t room = std::isinf(radius) && is_limited ? most : std::min(most, options.capacity);
    const std::vector<Tensor> found = detail::find_neighbors(
        fixed, periodic_rows(points, options).detach().to(DType::Float64),
        options.batch.defined() ? std::optional(options.batch.graph().targets()) : std::nullopt,
        {.radius = most == 0 && radius > 0 ? 0 : radius,
         .most = is_limited ? most
                 : sorts    ? INT32_MAX
                            : 0,
         .loop = options.loop,
         .room = count * room,
         .if_full =
             fmt::format("{}: there are {{value}} edges, but it was compiled with room for {} a "
                         "point: compile or export it with a larger `capacity`",
                         name, room)});
    return NeighborList{
        detail::Unchecked::graph(found[0], count, found[1], count, false), found[2], {}};
  });
}

}  // namespace

std::vector<Tensor> detail::find_neighbors(const Tensor& points, const Tensor& cells,
                                           const std::optional<Relation>& batch,
                                           const NeighborSearch& search) {
  if (!(search.radius >= 0)) fail("the radius cannot be {}", search.radius);
  if (points.dim() != 2 || points.dtype() != DType::Float64 || cells.dtype() != DType::Float64 ||
      search.most < 0 || search.most > INT32_MAX)
    fail("a search cannot be among {}", to_string(type_of(points)));
  if (batch && !same_rows(points, batch->index()))
    fail("there are {} points, but the batch has {}", to_string(rows_of(points)),
         to_string(rows_of(batch->index())));
  const Size graphs = batch ? batch->segment_rows() : 1;
  const bool is_shared = dims_of(cells) == Dims{1, 3, 3} || dims_of(cells) == Dims{3, 3};
  if (!is_shared && !same_shape(dims_of(cells), {graphs, 3, 3}))
    fail("the cell must be [3, 3] or [{}, 3, 3], but is {}", to_string(graphs),
         to_string(dims_of(cells)));
  Inputs inputs{points.contiguous(), (is_shared ? cells.reshape({3, 3}) : cells).contiguous()};
  if (batch) inputs.push_back(batch->index());

  if (rows_of(points) == 0) {
    const auto none = [&](const Dims& shape) {
      return filled(shape, 0, {DType::Int32, points.device()});
    };
    return {none({0}), none({0}), none({0, 3})};
  }
  Attributes attributes{.segments = graphs,
                        .adds_loops = search.loop,
                        .radius = search.radius,
                        .most_neighbors = search.most};
  attributes.length = active_recorder() != nullptr
                          ? search.room
                          : count_edges(inputs, attributes, search.most_edges);
  attributes.message = search.if_full;
  std::vector<Tensor> found = apply_all(prim::kNeighbors, inputs, attributes);
  for (const Tensor& index : found) {
    if (const auto& storage = index.impl().storage) storage->read_only = true;
  }
  return found;
}

NeighborList neighbor_list(const Tensor& points, double cutoff, const NearbyOptions& options) {
  NeighborList list =
      edges_within("neighbor_list", points, cutoff, options.max_num_neighbors, false, options);
  list.vectors = list.graph.src(points) - list.graph.dst(points);
  if (!options.cell.defined()) return list;
  Tensor cell = options.cell;
  if (cell.dim() == 3 && rows_of(cell) != 1) cell = list.graph.dst(options.batch.spread(cell));
  // A matmul could round to tf32.
  list.vectors =
      list.vectors + (list.shifts.to(cell.dtype()).unsqueeze(2) * cell).sum(1).to(points.dtype());
  return list;
}

Graph radius_graph(const Tensor& points, double radius, const NearbyOptions& options) {
  return edges_within("radius_graph", points, radius, options.max_num_neighbors, true, options)
      .graph;
}

Graph knn_graph(const Tensor& points, int64_t k, const NearbyOptions& options) {
  return edges_within("knn_graph", points, INFINITY, k, true, options).graph;
}

}  // namespace edgefuse
