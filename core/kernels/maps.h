#pragma once

#include <utility>

#include <edgefuse/core/fault.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/kernels/scalar_math.h>

/// Eager kernels that compute each element of a [rows, columns] result on its own. A map's
/// row(r) does what is common to a row, and returns an object with value(column) and
/// store(column, value). Both devices run the same maps.
namespace edgefuse::detail::maps {

template <class T, class Value>
struct Row {
  EF_INLINE void store(int64_t column, T result) const { out[column * step] = result; }

  T* out;
  int64_t step;
  Value value;
};

template <class T, class Value>
EF_INLINE Row<T, Value> row_at(T* out, int64_t step, Value value) {
  return {out, step, value};
}

/// `Function::apply` of operands of the types `In`.
template <class Function, class... In>
struct Pointwise {
  using Out = decltype(Function::apply(In{}...));

  template <class T>
  struct Reader {
    EF_INLINE T operator()(int64_t column) const { return data ? data[column * step] : number; }

    T* data;
    int64_t step;
    T number;
  };

  template <class T>
  EF_INLINE static Reader<T> open(const StridedOperand& operand, const int64_t (&at)[3]) {
    const int64_t* strides = operand.strides;
    T* data = static_cast<T*>(operand.data);
    if (data != nullptr) data += at[0] * strides[0] + at[1] * strides[1] + at[2] * strides[2];
    return {data, strides[3], static_cast<T>(operand.number)};
  }

  template <class... Readers>
  EF_INLINE static auto combine(Reader<Out> out, Readers... in) {
    return row_at(out.data, out.step,
                  [=](int64_t column) { return Function::apply(in(column)...); });
  }

  template <size_t... kOperands>
  EF_INLINE auto open_all(const int64_t (&at)[3], std::index_sequence<kOperands...>) const {
    return combine(open<Out>(args.out, at), open<In>(args.in[kOperands], at)...);
  }

  EF_INLINE auto row(int64_t r) const {
    int64_t at[3] = {0, 0, r};
    for (int dim = 2; dim > 0 && at[dim] >= args.sizes[dim]; --dim) {
      at[dim - 1] = at[dim] / args.sizes[dim];
      at[dim] -= at[dim - 1] * args.sizes[dim];
    }
    return open_all(at, std::index_sequence_for<In...>{});
  }

  PointwiseArgs args;
};

template <class To>
struct CastTo {
  template <class From>
  EF_INLINE static To apply(From x) {
    return static_cast<To>(x);
  }
};

#define EDGEFUSE_FUNCTOR(Id, name, arity, family) \
  struct Id {                                     \
    template <class... T>                         \
    EF_INLINE static auto apply(T... operands) {  \
      return math::name(operands...);             \
    }                                             \
  };
EDGEFUSE_SCALAR_FUNCTIONS(EDGEFUSE_FUNCTOR)
#undef EDGEFUSE_FUNCTOR

struct Iota {
  EF_INLINE auto row(int64_t /*r*/) const {
    return row_at(out, 1, [](int64_t column) { return column; });
  }

  int64_t* out;
};

/// Rounds as the ops of adam_step() do.
template <class T>
struct AdamStep {
  EF_INLINE static T at(const void* data, int64_t i = 0) { return static_cast<const T*>(data)[i]; }

  EF_INLINE void operator()(int64_t i) const {
    T& parameter = static_cast<T*>(args.parameter)[i];
    T& first = static_cast<T*>(args.first_moment)[i];
    T& second = static_cast<T*>(args.second_moment)[i];
    T gradient = at(args.gradient, i);
    if (args.weight_decay != 0) gradient += T(args.weight_decay) * parameter;
    first = T(args.beta1) * first + T(1 - args.beta1) * gradient;
    second = T(args.beta2) * second + T(1 - args.beta2) * gradient * gradient;
    if (args.shrinkage != nullptr) parameter *= at(args.shrinkage);
    parameter -=
        at(args.step_size) * first / (math::sqrt(second) / at(args.correction) + T(args.eps));
  }

  AdamArgs args;
};

template <class T>
struct Random {
  EF_INLINE auto row(int64_t /*r*/) const {
    const auto key = math::random_key(args.counter + (args.counter_base ? *args.counter_base : 0));
    const auto scale = static_cast<T>(args.scale);
    return row_at(static_cast<T*>(args.out), 1,
                  [key, scale, p = args.p, dropout = args.dropout](int64_t column) {
                    const int bits = math::random_bits(key, column);
                    return dropout ? math::dropout_factor(bits, p, scale)
                                   : static_cast<T>(math::uniform(bits));
                  });
  }

  RandomArgs args;
};

template <class T>
struct Gather {
  EF_INLINE auto row(int64_t r) const {
    const T* source = static_cast<const T*>(args.in) + args.relation.index[r] * args.width;
    return row_at(static_cast<T*>(args.out) + r * args.width, 1,
                  [source](int64_t column) { return source[column]; });
  }

  RowArgs args;
};

template <class T>
struct PutRows {
  EF_INLINE void operator()(int64_t i) const {
    const int64_t row = i / args.width;
    if (row >= args.count.get() || args.rows[row] < 0) return;
    static_cast<T*>(args.table)[args.rows[row] * args.width + i % args.width] =
        static_cast<const T*>(args.values)[i];
  }

  PutRowsArgs args;
};

/// Records the failure of a check, unless an earlier one stands.
EF_INLINE void raise_if_failed(const CheckArgs& args, Fault& fault) {
  const int64_t position = *args.position;
  if (position >= args.count || fault.message != 0) return;
  const auto read = [&]<class T>(T) {
    return static_cast<double>(static_cast<const T*>(args.values)[position]);
  };
  fault.position = position;
  fault.value = args.dtype == DType::Bool      ? read(false)
                : args.dtype == DType::Int32   ? read(int32_t{})
                : args.dtype == DType::Int64   ? read(int64_t{})
                : args.dtype == DType::Float32 ? read(float{})
                                               : read(double{});
  fault.message = args.message;
}

}  // namespace edgefuse::detail::maps
