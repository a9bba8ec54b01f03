#pragma once

#include <edgefuse/core/kernels/graph_building.h>

// Cell lists, and the search for one point's neighbours in them. Both devices run this code.
namespace edgefuse::detail::neighbors {

/// Bins are this much wider than they need be, so that rounding loses no neighbour.
inline constexpr double kMargin = 1e-4;
/// The most periodic images of a graph that are searched.
inline constexpr double kMostImages = 1 << 20;

struct Vector {
  EF_INLINE double& operator[](int axis) { return at[axis]; }
  EF_INLINE double operator[](int axis) const { return at[axis]; }
  EF_INLINE double dot(const Vector& b) const { return at[0] * b[0] + at[1] * b[1] + at[2] * b[2]; }
  EF_INLINE double length() const { return math::sqrt(dot(*this)); }
  EF_INLINE Vector plus(double times, const Vector& b) const {
    return {{at[0] + times * b[0], at[1] + times * b[1], at[2] + times * b[2]}};
  }
  EF_INLINE Vector cross(const Vector& b) const {
    return {
        {at[1] * b[2] - at[2] * b[1], at[2] * b[0] - at[0] * b[2], at[0] * b[1] - at[1] * b[0]}};
  }

  double at[3] = {};
};

/// NaN gives `low`.
EF_INLINE double clamped(double x, double low, double high) {
  return x > low ? (x < high ? x : high) : low;
}

/// A point, moved into its graph's cell.
struct alignas(16) Placed {
  Vector position;   ///< Its first three coordinates.
  uint64_t key = 0;  ///< Of its bin.
  int32_t number = 0;
  int32_t wraps[3] = {};  ///< By how many cells it lay outside.
};

/// One graph's bins. They are found by a hash, so empty space costs nothing, and needs no bounds.
struct CellList {
  /// Takes the lattice vectors. An open axis is at right angles to the others.
  EF_INLINE void set_cell(const double* cell) {
    Vector basis[3], units[3];
    int known = 0;
    const auto unexplained = [&](Vector v) {
      for (int i = 0; i < known; ++i) v = v.plus(-v.dot(units[i]), units[i]);
      return v;
    };
    const auto learn = [&](const Vector& v) {
      return units[known++] = Vector().plus(1 / v.length(), v);
    };
    for (int axis = 0; axis < 3; ++axis) {
      basis[axis] = edges[axis] = {{cell[0], cell[1], cell[2]}};
      cell += 3;
      bins[axis] = edges[axis].dot(edges[axis]) != 0 ? 1 : 0;
      if (bins[axis] > 0) learn(unexplained(edges[axis]));
    }
    for (int axis = 0; axis < 3; ++axis) {
      if (bins[axis] > 0) continue;
      Vector best;
      for (int along = 0; along < 3; ++along) {
        Vector way;
        way[along] = 1;
        if (unexplained(way).length() > best.length()) best = unexplained(way);
      }
      basis[axis] = learn(best);
    }
    const double volume = basis[0].dot(basis[1].cross(basis[2]));
    is_usable =
        math::abs(volume) > 1e-9 * basis[0].length() * basis[1].length() * basis[2].length();
    for (int axis = 0; axis < 3; ++axis)
      normals[axis] = Vector().plus(1 / volume, basis[(axis + 1) % 3].cross(basis[(axis + 2) % 3]));
  }

  /// Makes bins of at least that width, along each axis that the points have.
  EF_INLINE void set_width(double least, int64_t coordinates) {
    width = least;
    for (int axis = 0; axis < 3; ++axis) {
      const double fitting = 1 / (normals[axis].length() * width * (1 + 2 * kMargin));
      if (bins[axis] > 0) bins[axis] = static_cast<int32_t>(clamped(fitting, 1, 0x1p20));
      scales[axis] = bins[axis] > 0 ? bins[axis] : axis < coordinates ? fitting : 0;
    }
  }

  EF_INLINE bool is_periodic() const { return bins[0] + bins[1] + bins[2] > 0; }

  EF_INLINE Vector moved(Vector position, const int32_t* cells, double sign) const {
    for (int axis = 0; axis < 3; ++axis) position = position.plus(sign * cells[axis], edges[axis]);
    return position;
  }

  EF_INLINE int64_t bin(const Vector& position, int axis) const {
    const double place = math::floor(position.dot(normals[axis]) * scales[axis]);
    return static_cast<int64_t>(bins[axis] > 0 ? clamped(place, 0, bins[axis] - 1)
                                               : clamped(place, -0x1p36, 0x1p36));
  }

  /// The factors are those of a low-discrepancy sequence, which spread a block of bins evenly.
  EF_INLINE static uint64_t key(const int64_t* bin) {
    return 0xD1B54A32D192ED03 * static_cast<uint64_t>(bin[0]) +
           0xABC98388FB8FAC03 * static_cast<uint64_t>(bin[1]) +
           0x8CB92BA72F3D8DD7 * static_cast<uint64_t>(bin[2]);
  }
  /// A graph has as many buckets as points.
  EF_INLINE int32_t bucket(uint64_t key) const {
    return first + static_cast<int32_t>((key >> 32) * static_cast<uint64_t>(count) >> 32);
  }

  Vector edges[3];    ///< The lattice vectors.
  Vector normals[3];  ///< Times a position: its fraction of a periodic axis, or its length along
                      ///< another.
  double scales[3] = {};  ///< Bins to a unit of that.
  double width = 0;
  int32_t bins[3] = {};          ///< Along a periodic axis. An open one has 0.
  int32_t first = 0, count = 0;  ///< Its points, among those of all graphs.
  bool is_usable = false;
};

/// So many bins to each side of a point's own. If it is `coarse`, the whole graph is one bin.
struct Reach {
  Reach() = default;
  EF_INLINE Reach(const CellList& list, double distance, bool is_coarse) : coarse(is_coarse) {
    for (int axis = 0; axis < 3; ++axis) {
      const double scale = coarse ? math::minimum(list.bins[axis], 1) : list.scales[axis];
      const double needed = distance * (1 + kMargin) * list.normals[axis].length() * scale;
      sides[axis] = static_cast<int32_t>(-math::floor(-clamped(needed, 0, 0x1p24)));
    }
  }
  EF_INLINE double bins() const {
    return (2. * sides[0] + 1) * (2 * sides[1] + 1) * (2 * sides[2] + 1);
  }

  int32_t sides[3] = {-1, -1, -1};
  bool coarse = false;
};

/// The search around one point. `Found` has add(square, source, shift), is_done(),
/// knows_all_within(square) and clear().
struct Search {
  /// Looks in ever wider shells. Where those would be mostly empty, it starts again and tries all
  /// points. Several threads may each take a part, if no shell can end it early. False if the cell
  /// is too thin.
  template <class Found>
  EF_INLINE bool run(Found& found, int part, int parts) const {
    Reach inner;
    for (double distance = list.width; distance > 0;) {
      const Reach outer(list, math::minimum(distance, args.radius), inner.coarse);
      if (!outer.coarse && outer.bins() > 27 + 0.25 * list.count) {
        found.clear();
        inner = {};
        inner.coarse = true;
        continue;
      }
      if (outer.coarse && outer.bins() > kMostImages) return false;
      shell(inner, outer, found, part, parts);
      if (distance >= args.radius || found.knows_all_within(distance * distance) ||
          (outer.coarse && !list.is_periodic()))
        break;
      inner = outer;
      distance *= 2;
    }
    return true;
  }

  template <class Found>
  EF_INLINE void shell(const Reach& inner, const Reach& outer, Found& found, int part,
                       int parts) const {
    const int64_t own[3] = {list.bin(point.position, 0), list.bin(point.position, 1),
                            list.bin(point.position, 2)};
    const auto all = static_cast<int64_t>(outer.bins());
    const auto end = static_cast<int32_t>(all * (part + 1) / parts);
    for (auto next = static_cast<int32_t>(all * part / parts); next < end && !found.is_done();
         ++next) {
      int64_t bin[3];
      int32_t image[3], rest = next;
      bool is_new = false;
      for (int axis = 0; axis < 3; ++axis) {
        const int32_t span = 2 * outer.sides[axis] + 1, step = rest % span - outer.sides[axis];
        rest /= span;
        is_new = is_new || math::abs(step) > inner.sides[axis];
        bin[axis] = own[axis] + step;
        image[axis] = outer.coarse ? step : 0;
        if (outer.coarse || list.bins[axis] == 0) continue;
        const auto beyond = static_cast<int32_t>(bin[axis]);
        const int32_t inside = math::remainder(beyond, list.bins[axis]);
        image[axis] = (beyond - inside) / list.bins[axis];
        bin[axis] = inside;
      }
      if (is_new) in_bin(CellList::key(bin), outer.coarse, image, found);
    }
  }

  template <class Found>
  EF_INLINE void in_bin(uint64_t key, bool coarse, const int32_t* image, Found& found) const {
    const Vector offset = list.moved({}, image, 1);
    const bool skips_itself = !args.loops && image[0] == 0 && image[1] == 0 && image[2] == 0;
    const int32_t first = coarse ? list.first : bucket_starts[list.bucket(key)];
    const int32_t end = coarse ? first + list.count : bucket_starts[list.bucket(key) + 1];
    for (int32_t place = first; place < end && !found.is_done(); ++place) {
      const Placed other = placed[place];
      // In this order it is exactly the negative of the vector back, so pairs come both ways.
      const Vector between = other.position.plus(-1, point.position).plus(1, offset);
      double square = between.dot(between);
      for (int64_t axis = 3; axis < args.coordinates; ++axis) {
        const double apart = args.positions[other.number * args.coordinates + axis] -
                             args.positions[point.number * args.coordinates + axis];
        square += apart * apart;
      }
      if (!(square < args.radius * args.radius) || (!coarse && other.key != key) ||
          (skips_itself && other.number == point.number))
        continue;
      int32_t shift[3];
      for (int axis = 0; axis < 3; ++axis)
        shift[axis] = image[axis] + point.wraps[axis] - other.wraps[axis];
      found.add(square, other.number, shift);
    }
  }

  const NeighborArgs& args;
  const CellList& list;
  const Placed* placed;  ///< All points, by bucket.
  const int32_t* bucket_starts;
  Placed point;
};

}  // namespace edgefuse::detail::neighbors
