#include <algorithm>
#include <map>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/matmul/use_sparse_features.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {
namespace {

/// Each is a vector with an entry for each non-zero, row by row.
struct NonZeros {
  Tensor positions, rows, columns, values;
};

// Reads a little at a time, so that a dense matrix is given up early.
std::optional<NonZeros> find_non_zeros(const Tensor& matrix, double densest) {
  constexpr int64_t kElementsAtOnce = 1 << 20;
  const TraceScope eagerly(nullptr);
  const int64_t width = matrix.size(1);
  const int64_t step = std::max<int64_t>(kElementsAtOnce / width, 1);
  std::vector<int32_t> positions, rows, columns;
  std::vector<double> values;
  for (int64_t first = 0; first < matrix.size(0); first += step) {
    auto position = static_cast<int32_t>(first * width);
    for (const double value :
         matrix.slice(0, first, std::min(first + step, matrix.size(0))).to_vector<double>()) {
      if (value != 0) {
        positions.push_back(position);
        rows.push_back(static_cast<int32_t>(position / width));
        columns.push_back(static_cast<int32_t>(position % width));
        values.push_back(value);
      }
      ++position;
    }
    if (static_cast<double>(values.size()) > densest * static_cast<double>(matrix.numel()))
      return std::nullopt;
  }
  const Device device = matrix.device();
  return NonZeros{tensor(positions).to(device), tensor(rows).to(device), tensor(columns).to(device),
                  tensor(values).to(matrix.dtype()).to(device)};
}

// The density at which both forms take as long. The unit is one term of a sparse matmul.
double break_even_density(const Node& matmul, const Target& target) {
  constexpr double kReadingAnElement = 4;
  constexpr double kFindingANonZero = 16;
  constexpr double kDenseTermsOnACpu = 5;
  constexpr double kDenseTermsOnAGpu[] = {8, 50, 100};  // For each precision.
  const double dense_terms =
      target.gpu ? kDenseTermsOnAGpu[static_cast<size_t>(matmul.attributes.precision)]
                 : kDenseTermsOnACpu;
  const auto outputs = static_cast<double>(matmul.type.shape.back().fixed());
  return (outputs / dense_terms + kReadingAnElement) / (outputs + kFindingANonZero);
}

class Sparsifier {
 public:
  Sparsifier(const Dataflow& flow, SparseFeatures setting, const Target& target,
             Assumptions& assumptions)
      : flow_(flow), setting_(setting), target_(target), assumptions_(assumptions) {}

  std::optional<Dataflow> run() {
    Dataflow sparse =
        replace(flow_, [&](Value value, const Rebuilt& now) { return matmul(flow_[value], now); });
    return changed_ ? std::optional(std::move(sparse)) : std::nullopt;
  }

 private:
  // If this op gives 0 wherever one operand is 0, as dropout does, that operand.
  std::optional<Value> zeros_from(const Node& node) const {
    using enum ScalarFn;
    if (node.is(prim::kDetach)) return node.inputs[0];
    if (node.kind() != Kind::Pointwise) return std::nullopt;
    const Value first = node.inputs.front();
    const Value last = node.inputs.back();
    const auto is_factor = [&](Value value) {
      return flow_[value].is(prim::kFull) ||
             (flow_[value].kind() == Kind::Random && flow_[value].type == node.type);
    };
    const ScalarFn function = node.op->function;
    if (function == Mul && is_factor(first)) return last;
    const bool by_a_number = flow_[last].is(prim::kFull);
    const bool by_zero = by_a_number && flow_[last].attributes.value == 0;
    const bool keeps_zeros =
        (function == Mul && is_factor(last)) || (function == Div && by_a_number && !by_zero) ||
        (function == Maximum && by_zero) || function == Neg || function == Abs ||
        function == Tanh || function == Sqrt || function == Cast;
    return keeps_zeros ? std::optional(first) : std::nullopt;
  }

  Tensor at_non_zeros(Value value, const NonZeros& found, const Rebuilt& now) const {
    Builder& builder = now.builder;
    const Node& node = flow_[value];
    if (node.is(ir::kInput)) return builder.handle(builder.constant(found.values));
    if (node.is(prim::kFull))
      return builder.handle(
          builder.full({{}, node.type.dtype, node.type.device}, node.attributes.value));
    if (node.kind() == Kind::Random) {
      return apply(prim::kGather,
                   {now(value).flatten(), builder.handle(builder.constant(found.positions))});
    }
    Inputs inputs;
    for (const Value input : node.inputs) inputs.push_back(at_non_zeros(input, found, now));
    return apply(*node.op, inputs, node.attributes);
  }

  const NonZeros* non_zeros_for(const Node& matmul) {
    Value matrix = matmul.inputs[0];
    const Dims& shape = flow_[matrix].type.shape;
    while (const std::optional<Value> earlier = zeros_from(flow_[matrix])) matrix = *earlier;
    const int64_t elements = flow_[matrix].numel().expected();
    if (shape.size() != 2 || flow_[matrix].type.shape != shape || elements == 0 ||
        elements >= INT32_MAX || !assumptions_.is_unchanging(flow_, matrix)) {
      return nullptr;
    }
    const double densest = setting_ == SparseFeatures::On ? 1 : break_even_density(matmul, target_);
    const auto [entry, is_new] = found_.try_emplace({matrix, densest});
    std::optional<NonZeros>& found = entry->second;
    if (is_new) found = find_non_zeros(flow_.source_of(matrix)->tensor, densest);
    if (!found) return nullptr;
    assumptions_.fix(flow_, matrix);
    return &*found;
  }

  Tensor matmul(const Node& node, const Rebuilt& now) {
    if (!node.is(prim::kMatmul) || node.attributes.transpose_a || node.origin.unfused ||
        flow_[node.inputs[1]].type.shape.size() != 2) {
      return {};
    }
    const NonZeros* found = non_zeros_for(node);
    if (found == nullptr) return {};
    changed_ = true;
    const auto constant = [&](const Tensor& index) {
      return now.builder.handle(now.builder.constant(index));
    };
    const Tensor weight =
        node.attributes.transpose_b ? now(node.inputs[1]).transpose() : now(node.inputs[1]);
    const Tensor terms = at_non_zeros(node.inputs[0], *found, now).unsqueeze(1) *
                         apply(prim::kGather, {weight, constant(found->columns)});
    return apply(prim::kSegment, {terms, constant(found->rows)}, {.segments = node.rows()});
  }

  const Dataflow& flow_;
  SparseFeatures setting_;
  const Target& target_;
  Assumptions& assumptions_;
  std::map<std::pair<Value, double>, std::optional<NonZeros>> found_;
  bool changed_ = false;
};

}  // namespace

std::optional<Dataflow> use_sparse_features(const Dataflow& flow, SparseFeatures setting,
                                            const Target& target, Assumptions& assumptions) {
  if (setting == SparseFeatures::Off) return std::nullopt;
  return Sparsifier(flow, setting, target, assumptions).run();
}

}  // namespace edgefuse::detail
