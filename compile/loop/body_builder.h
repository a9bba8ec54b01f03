#pragma once

#include <tuple>

#include <edgefuse/compile/loop/loop_ir.h>

namespace edgefuse::detail::loop {

/// Adds instructions to a body, each only once, and keeps indices linear wherever their ranges
/// allow: (row * 64 + group * 8 + channel) / 8 is row * 8 + group.
class BodyBuilder {
 public:
  Body body;

  Id add(Instruction instruction);
  Id axis(Axes which, int64_t size);
  Id constant(double number, DType dtype);
  Id position(const Index& index);
  Id call(ScalarFn function, DType dtype, std::vector<Id> arguments);
  Id select(Id condition, Id if_true, Id if_false);
  Id reduce(Reducer reducer, Id term, Id along);
  /// `value` where the row has edges, else `number`.
  Id unless_empty(Id value, double number);

  /// An axis as an index. One of size 1 is simply 0.
  Index along(Axes which, int64_t size);
  static Index term(Id id) { return {{{id, 1}}, 0}; }
  int64_t largest(const Index& index) const;
  Index quotient(const Index& index, int64_t divisor);
  Index remainder(const Index& index, int64_t divisor);
  Index clamp(const Index& index, int64_t size);
  /// Where the element at row-major `index` of `shape` lies, given strides.
  Index restride(const Index& index, const Shape& shape, const Shape& strides);

 private:
  using Key = std::tuple<Code, DType, std::vector<Id>, Index, int64_t, uint64_t, Value, ScalarFn,
                         const Primitive*, Reducer, Axes, DType>;

  /// A divisor of `divisor` at which `index` splits with no carry, or 1.
  int64_t clean_cut(const Index& index, int64_t divisor) const;

  std::map<Key, Id> known_;
  std::vector<int64_t> largest_;  ///< Of each instruction that may be part of an index.
};

/// What a reduction starts from. As an integer constant, an infinity means the extreme value.
double identity_of(Reducer reducer);

}  // namespace edgefuse::detail::loop
