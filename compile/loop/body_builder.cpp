#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include <edgefuse/compile/loop/body_builder.h>

namespace edgefuse::detail::loop {
namespace {

// index = whole * divisor + rest, where `whole` takes every term that it can.
struct Division {
  Index whole;
  Index rest;
};

Division divide_terms(const Index& index, int64_t divisor) {
  Division parts{{{}, index.constant / divisor}, {{}, index.constant % divisor}};
  for (const auto& [id, factor] : index.terms) {
    if (factor % divisor == 0) {
      parts.whole.terms[id] = factor / divisor;
    } else {
      parts.rest.terms[id] = factor;
    }
  }
  return parts;
}

}  // namespace

Id BodyBuilder::add(Instruction instruction) {
  if (is_half(instruction.dtype) && instruction.code == Code::Load)
    instruction.narrow = instruction.dtype;
  instruction.dtype = compute_type(instruction.dtype);
  const Instruction& i = instruction;
  const auto [entry, is_new] = known_.try_emplace(
      Key{i.code, i.dtype, i.arguments, i.index, i.size, std::bit_cast<uint64_t>(i.number),
          i.buffer, i.function, i.custom, i.reducer, i.axis, i.narrow},
      static_cast<Id>(body.instructions.size()));
  if (!is_new) return entry->second;

  Axes axes = i.code == Code::HasEdges ? kRow : i.axis;
  int sweeps = 0;
  for (const Id operand : i.operands()) {
    axes |= body.axes[operand];
    sweeps = std::max(sweeps, body.sweeps[operand]);
  }
  if (i.code == Code::Reduce) {
    const Axes along = body[i.arguments[1]].axis;
    axes = (axes & ~along) | (along == kEdge ? kRow : 0);
    if (along == kEdge) ++sweeps;
  }
  body.axes.push_back(axes);
  body.sweeps.push_back(sweeps);
  largest_.push_back(i.code == Code::Quotient ? largest(i.index) / i.size : i.size - 1);
  body.largest_index = std::max(body.largest_index, largest(i.index));
  body.instructions.push_back(std::move(instruction));
  return entry->second;
}

Id BodyBuilder::axis(Axes which, int64_t size) {
  return add({.code = Code::Axis, .size = size, .axis = which});
}

Id BodyBuilder::constant(double number, DType dtype) {
  return add({.code = Code::Constant, .dtype = dtype, .number = number});
}

Id BodyBuilder::position(const Index& index) {
  return add({.code = Code::Position, .index = index});
}

Id BodyBuilder::call(ScalarFn function, DType dtype, std::vector<Id> arguments) {
  return add({.code = Code::Call,
              .dtype = dtype,
              .arguments = std::move(arguments),
              .function = function});
}

Id BodyBuilder::select(Id condition, Id if_true, Id if_false) {
  return call(ScalarFn::Where, body[if_true].dtype, {condition, if_true, if_false});
}

Id BodyBuilder::unless_empty(Id value, double number) {
  const Id has_edges = add({.code = Code::HasEdges, .dtype = DType::Bool});
  return select(has_edges, value, constant(number, body[value].dtype));
}

Id BodyBuilder::reduce(Reducer reducer, Id term, Id along) {
  return add({.code = Code::Reduce,
              .dtype = body[term].dtype,
              .arguments = {term, along},
              .reducer = reducer});
}

Index BodyBuilder::along(Axes which, int64_t size) {
  return size == 1 ? Index{} : term(axis(which, size));
}

int64_t BodyBuilder::largest(const Index& index) const {
  int64_t most = index.constant;
  for (const auto& [id, factor] : index.terms) most += factor * largest_[id];
  return most;
}

int64_t BodyBuilder::clean_cut(const Index& index, int64_t divisor) const {
  int64_t best = 1;
  for (const auto& term : index.terms) {
    const int64_t cut = std::gcd(term.second, divisor);
    if (cut > best && largest(divide_terms(index, cut).rest) < cut) best = cut;
  }
  return best;
}

Index BodyBuilder::quotient(const Index& index, int64_t divisor) {
  const auto [whole, rest] = divide_terms(index, divisor);
  if (largest(rest) < divisor) return whole;
  if (const int64_t cut = clean_cut(rest, divisor); cut > 1) {
    return whole + quotient(quotient(rest, cut), divisor / cut);
  }
  return whole + term(add({.code = Code::Quotient, .index = rest, .size = divisor}));
}

Index BodyBuilder::remainder(const Index& index, int64_t divisor) {
  Index rest = divide_terms(index, divisor).rest;
  if (largest(rest) < divisor) return rest;
  if (const int64_t cut = clean_cut(rest, divisor); cut > 1) {
    return remainder(quotient(rest, cut), divisor / cut) * cut + remainder(rest, cut);
  }
  return term(add({.code = Code::Remainder, .index = rest, .size = divisor}));
}

Index BodyBuilder::clamp(const Index& index, int64_t size) {
  if (size == 1) return {};
  if (index.constant >= 0 && largest(index) < size) return index;
  return term(add({.code = Code::Clamp, .index = index, .size = size}));
}

Index BodyBuilder::restride(const Index& index, const Shape& shape, const Shape& strides) {
  Index result;
  int64_t inner = 1;
  for (auto dim = std::ssize(shape) - 1; dim >= 0;) {
    // Take as one all the dimensions that run straight on from one another.
    int64_t size = 1;
    int64_t stride = 0;
    for (; dim >= 0 && (shape[dim] == 1 || size == 1 || strides[dim] == stride * size); --dim) {
      if (size == 1) stride = strides[dim];
      size *= shape[dim];
    }
    if (size > 1 && stride != 0) {
      const Index outer = quotient(index, inner);
      result = result + (dim < 0 ? outer : remainder(outer, size)) * stride;
    }
    inner *= size;
  }
  return result;
}

double identity_of(Reducer reducer) {
  if (reducer == Reducer::Sum) return 0;
  const double infinity = std::numeric_limits<double>::infinity();
  return reducer == Reducer::Max ? -infinity : infinity;
}

}  // namespace edgefuse::detail::loop
