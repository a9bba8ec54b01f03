#include <algorithm>
#include <cmath>
#include <compare>
#include <utility>
#include <vector>

#include <nanoflann.hpp>

#include <edgefuse/core/cpu/parallel.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/datasets/nearby.h>

namespace edgefuse {
namespace {

/// The points of one graph, as nanoflann reads them.
struct Cloud {
  const double* at(size_t member) const { return &(*coordinates)[members[member] * width]; }
  size_t kdtree_get_point_count() const { return members.size(); }
  double kdtree_get_pt(size_t member, size_t axis) const { return at(member)[axis]; }
  template <class Box>
  bool kdtree_get_bbox(Box& /*box*/) const {
    return false;
  }

  const std::vector<double>* coordinates;
  int64_t width;
  std::vector<int32_t> members;
};

using Tree = nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<double, Cloud>, Cloud,
                                                 -1, uint32_t>;

struct Search {
  int64_t most;
  double radius;
  bool loop;
};

/// The `most` nearest points within a radius, as a result set of nanoflann. Its own sets either
/// ignore the radius or the count, and take O(most) for each point; this heap takes O(log most).
class NearestWithin {
 public:
  using DistanceType = double;
  struct Found {
    double square;
    int64_t arrival;  ///< Breaks ties.
    uint32_t member;
    auto operator<=>(const Found&) const = default;
  };

  NearestWithin(int64_t most, double radius) : most_(most), limit_(radius * radius) {}

  bool full() const { return std::ssize(heap_) == most_; }
  // NOLINTNEXTLINE(readability-identifier-naming): nanoflann calls it.
  double worstDist() const { return full() ? heap_.front().square : limit_; }
  /// Returns whether to search on: nothing can displace points that coincide with the query.
  // NOLINTNEXTLINE(readability-identifier-naming): nanoflann calls it.
  bool addPoint(double square, uint32_t member) {
    if (square >= worstDist()) return true;
    if (full()) {
      std::ranges::pop_heap(heap_);
      heap_.pop_back();
    }
    heap_.push_back({square, arrivals_++, member});
    std::ranges::push_heap(heap_);
    return worstDist() > 0;
  }
  /// The nearest first. It ends the search.
  const std::vector<Found>& sort() {
    std::ranges::sort(heap_);
    return heap_;
  }

 private:
  int64_t most_;
  double limit_;
  int64_t arrivals_ = 0;
  std::vector<Found> heap_;
};

void find_neighbours(const Cloud& cloud, const Search& search,
                     std::vector<std::vector<int32_t>>& neighbours) {
  constexpr int64_t kPointsATask = 1024;
  const int64_t count = std::ssize(cloud.members);
  if (count == 0) return;
  const Tree tree(static_cast<int>(cloud.width), cloud);
  const auto search_around = [&](int64_t member) {
    NearestWithin nearest(std::min(search.most, count - 1) + 1, search.radius);  // And itself.
    tree.findNeighbors(nearest, cloud.at(member), {});
    std::vector<int32_t>& own = neighbours[cloud.members[member]];
    for (const NearestWithin::Found& found : nearest.sort()) {
      if (std::ssize(own) < search.most && (search.loop || found.member != member))
        own.push_back(cloud.members[found.member]);
    }
  };
  detail::parallel_for((count + kPointsATask - 1) / kPointsATask, [&](int64_t task) {
    const int64_t end = std::min(count, (task + 1) * kPointsATask);
    for (int64_t member = task * kPointsATask; member < end; ++member) search_around(member);
  });
}

Graph nearby_graph(const char* name, const Tensor& points, const Membership& batch,
                   const Search& search) {
  if (points.dim() != 2 || points.size(1) == 0 ||
      (batch.defined() && !same_rows(points, batch.index())))
    fail("{}: expected [points, coordinates], with a row for each node of any batch, got {}", name,
         to_string(points.shape()));
  if (search.most < 0) fail("{}: a point cannot have {} neighbours", name, search.most);
  const auto coordinates = points.to_vector<double>();
  const auto odd =
      std::ranges::find_if_not(coordinates, [](double value) { return std::isfinite(value); });
  if (odd != coordinates.end())
    fail("{}: point {} has the coordinate {}", name, (odd - coordinates.begin()) / points.size(1),
         *odd);

  const auto graphs =
      batch.defined() ? batch.index().to_vector<int32_t>() : std::vector<int32_t>(points.size(0));
  std::vector<std::vector<int32_t>> neighbours(graphs.size());
  for (std::vector<int32_t>& members : detail::nodes_of_each_graph(graphs, batch.num_graphs()))
    find_neighbours({&coordinates, points.size(1), std::move(members)}, search, neighbours);
  detail::EdgeList edges;
  for (int32_t point = 0; point < std::ssize(graphs); ++point) {
    for (const int32_t neighbour : neighbours[point]) edges.add(neighbour, point);
  }
  return std::move(edges).into_graph(points.size(0)).to(points.device());
}

}  // namespace

Graph knn_graph(const Tensor& points, int64_t k, const NearbyOptions& options) {
  return nearby_graph("knn_graph", points, options.batch, {k, INFINITY, options.loop});
}

Graph radius_graph(const Tensor& points, double radius, const NearbyOptions& options) {
  if (!(radius >= 0)) fail("radius_graph: the radius cannot be {}", radius);
  return nearby_graph("radius_graph", points, options.batch,
                      {options.max_num_neighbors, radius, options.loop});
}

}  // namespace edgefuse
