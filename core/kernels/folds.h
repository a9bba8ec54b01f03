#pragma once

#include <type_traits>

#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/kernels/scalar_math.h>

/// Eager kernels in which each element of a [rows, columns] result reduces a range of terms. A
/// fold's row(r) returns the range and a term(k, column). Both devices run the same folds.
namespace edgefuse::detail::folds {

/// The state of a reduction. Merging is associative, and for extremes also commutative.
template <class T, Reducer kReducer>
struct Partial {
  using Out = std::conditional_t<gives_position(kReducer), int64_t, T>;
  static constexpr bool kGivesPosition = gives_position(kReducer);

  EF_INLINE void merge(const Partial& other) {
    if constexpr (kReducer == Reducer::Sum) {
      value += other.value;
    } else if (other.position >= 0 && (position < 0 || other.beats(*this))) {
      *this = other;
    }
  }

  // NaN beats every number, and the earlier term wins a tie.
  EF_INLINE bool beats(const Partial& other) const {
    const bool nan = math::is_nan(value);
    if (nan != math::is_nan(other.value)) return nan;
    if (nan || value == other.value) return position < other.position;
    return (kReducer == Reducer::Max || kReducer == Reducer::ArgMax) == (value > other.value);
  }

  EF_INLINE Out result() const {
    if constexpr (kGivesPosition) {
      return position;
    } else {
      return value;
    }
  }

  T value = 0;
  int64_t position = -1;
};

template <class Term>
struct Row {
  int64_t begin;
  int64_t end;
  Term term;
};

template <class Term>
EF_INLINE Row<Term> row_of(int64_t begin, int64_t end, Term term) {
  return {begin, end, term};
}

/// Rows are (outer, chunk) pairs, and columns the inner positions.
template <class T, Reducer kReducer>
struct Reduce {
  using State = Partial<T, kReducer>;

  EF_INLINE auto row(int64_t r) const {
    const int64_t outer = r / args.chunks;
    const int64_t begin = (r - outer * args.chunks) * args.chunk;
    const T* in = static_cast<const T*>(args.in) + outer * args.extent * args.inner;
    return row_of(begin, math::minimum(begin + args.chunk, args.extent),
                  [in, inner = args.inner](int64_t k, int64_t column) {
                    return State{in[k * inner + column], k};
                  });
  }

  ReduceArgs args;
};

template <class T, Reducer kReducer>
struct Segment {
  using State = Partial<T, kReducer>;

  EF_INLINE auto row(int64_t r) const {
    return row_of(args.relation.row_pointers[r], args.relation.row_pointers[r + 1],
                  [in = static_cast<const T*>(args.in), permutation = args.relation.permutation,
                   width = args.width](int64_t k, int64_t column) {
                    return State{in[permutation[k] * width + column], permutation[k]};
                  });
  }

  RowArgs args;
};

/// Rows are (target, head) pairs, and columns the channels.
template <class T>
struct Aggregate {
  using State = Partial<T, Reducer::Sum>;

  EF_INLINE auto row(int64_t r) const {
    const int64_t target = r / args.heads;
    const int64_t head = r % args.heads;
    return row_of(args.targets.row_pointers[target], args.targets.row_pointers[target + 1],
                  [a = args, head](int64_t k, int64_t column) {
                    const int64_t edge = a.targets.permutation[k];
                    const int64_t start = (a.sources[edge] * a.heads + head) * a.channels;
                    return State{static_cast<const T*>(a.other)[edge * a.heads + head] *
                                 static_cast<const T*>(a.x)[start + column]};
                  });
  }

  EdgeArgs args;
};

/// Rows are (edge, head) pairs; there is one column.
template <class T>
struct EdgeDot {
  using State = Partial<T, Reducer::Sum>;

  EF_INLINE auto row(int64_t r) const {
    const int64_t edge = r / args.heads;
    const int64_t head = r % args.heads;
    const T* source =
        static_cast<const T*>(args.x) + (args.sources[edge] * args.heads + head) * args.channels;
    const T* target = static_cast<const T*>(args.other) +
                      (args.targets.index[edge] * args.heads + head) * args.channels;
    return row_of(0, args.channels, [source, target](int64_t k, int64_t /*column*/) {
      return State{source[k] * target[k]};
    });
  }

  EdgeArgs args;
};

}  // namespace edgefuse::detail::folds
