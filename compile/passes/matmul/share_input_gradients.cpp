#include <algorithm>
#include <map>
#include <set>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/matmul/matmul_sizes.h>
#include <edgefuse/compile/passes/matmul/share_input_gradients.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {
namespace {

constexpr size_t kMostFactors = 8;

/// A matrix as a product, element by element.
struct Factors {
  std::multiset<Value> whole;
  std::vector<Value> by_row;  ///< With one number for each row.
};

void add_factors(const Dataflow& flow, Value value, Factors& factors) {
  const Node& node = flow[value];
  const auto is_whole_or_by_row = [&](Value input) {
    return flow[input].type == node.type || flow[input].type.shape == Dims{node.rows(), 1};
  };
  if (!node.is(prim::pointwise(ScalarFn::Mul)) || node.origin.unfused ||
      factors.whole.size() > kMostFactors ||
      !std::ranges::all_of(node.inputs, is_whole_or_by_row)) {
    factors.whole.insert(value);
    return;
  }
  for (const Value input : node.inputs) {
    flow[input].type == node.type ? add_factors(flow, input, factors)
                                  : factors.by_row.push_back(input);
  }
}

Factors factors_of(const Dataflow& flow, Value value) {
  Factors factors;
  add_factors(flow, value, factors);
  return factors;
}

/// The two nodes, (s u) W and Σ u y, and what they have in common.
struct Match {
  Value gradient = -1, sum = -1;
  Value x = -1, bias = -1;
  Factors of_gradient, of_sum;
};

bool narrows_a_gradient(const Dataflow& flow, const Node& node) {
  return node.is(prim::kMatmul) && !node.origin.unfused && !node.attributes.transpose_a &&
         !node.attributes.transpose_b && node.type.shape.size() == 2 && node.inputs.size() == 2 &&
         !flow[node.inputs[1]].type.shape.varies() &&
         flow[node.inputs[0]].width() >= kLeastWidening * node.width();
}

// Fills in x and the bias, if `y` is the linear layer of that weight.
bool is_linear_in(const Dataflow& flow, Value y, Value weight, Match& match) {
  const Node& node = flow[y];
  const bool has_a_bias = node.is(prim::pointwise(ScalarFn::Add)) &&
                          flow[node.inputs[1]].type.shape == Dims{node.width()};
  const Node& matmul = has_a_bias ? flow[node.inputs[0]] : node;
  if (!matmul.is(prim::kMatmul) || matmul.attributes.transpose_a ||
      !matmul.attributes.transpose_b || matmul.inputs[1] != weight || matmul.type != node.type)
    return false;
  match.x = matmul.inputs[0];
  match.bias = has_a_bias ? node.inputs[1] : -1;
  return true;
}

std::optional<Match> match_for(const Dataflow& flow, Value gradient) {
  const Value scaled = flow[gradient].inputs[0], weight = flow[gradient].inputs[1];
  Match match{.gradient = gradient, .of_gradient = factors_of(flow, scaled)};
  for (match.sum = 0; match.sum < flow.size(); ++match.sum) {
    const Node& sum = flow[match.sum];
    if (!sum.is(prim::kReduce) || sum.attributes.reducer != Reducer::Sum ||
        sum.attributes.dim != 1 || sum.origin.unfused ||
        sum.origin.backward != flow[gradient].origin.backward ||
        flow[sum.inputs[0]].type != flow[scaled].type)
      continue;
    match.of_sum = factors_of(flow, sum.inputs[0]);
    std::vector<Value> apart;
    std::ranges::set_symmetric_difference(match.of_sum.whole, match.of_gradient.whole,
                                          std::back_inserter(apart));
    if (apart.size() == 1 && match.of_sum.whole.size() > match.of_gradient.whole.size() &&
        apart[0] < gradient && is_linear_in(flow, apart[0], weight, match))
      return match;
  }
  return std::nullopt;
}

template <class Values>
Tensor times_all(Tensor product, const Values& factors, const Rebuilt& now) {
  for (const Value factor : factors)
    product = product.defined() ? product * now(factor) : now(factor);
  return product;
}

// u times the weight. If a factor is joined from wide parts, as the gradient of slices is, each
// part gets a matmul of its own, which a tile kernel has room to compute with its operand.
Tensor by_parts(const Dataflow& flow, const std::multiset<Value>& factors, const Tensor& weight,
                const Attributes& flags, const Rebuilt& now) {
  constexpr int64_t kLeastPart = 64;
  const auto is_wide = [&](Value part) { return flow[part].width() >= kLeastPart; };
  const auto joined = std::ranges::find_if(factors, [&](Value factor) {
    const Node& node = flow[factor];
    return node.is(prim::kConcat) && node.attributes.dim == 1 &&
           std::ranges::all_of(node.inputs, is_wide);
  });
  if (joined == factors.end())
    return apply(prim::kMatmul, {times_all({}, factors, now), weight}, flags);
  Tensor total;
  int64_t end = 0;
  for (const Value part : flow[*joined].inputs) {
    const int64_t begin = std::exchange(end, end + flow[part].width());
    if (total.defined() && flow[part].is(prim::kFull) && flow[part].attributes.value == 0) continue;
    Tensor u = now(part);
    for (auto factor = factors.begin(); factor != factors.end(); ++factor) {
      if (factor != joined) u = u * now(*factor).slice(1, begin, end);
    }
    const Tensor term = apply(prim::kMatmul, {u, weight.slice(0, begin, end)}, flags);
    total = total.defined() ? total + term : term;
  }
  return total;
}

}  // namespace

std::optional<Dataflow> share_input_gradients(const Dataflow& flow) {
  std::map<Value, Match> matches;  // Under both of their nodes.
  for (Value value = 0; value < flow.size(); ++value) {
    if (!narrows_a_gradient(flow, flow[value])) continue;
    if (const std::optional<Match> match = match_for(flow, value);
        match && !matches.contains(match->sum))
      matches[value] = matches[match->sum] = *match;
  }
  if (matches.empty()) return std::nullopt;
  std::map<Value, Tensor> products;
  return replace(flow, [&](Value value, const Rebuilt& now) -> Tensor {
    if (!matches.contains(value)) return {};
    const Match& match = matches.at(value);
    const Node& gradient = flow[match.gradient];
    Tensor& product = products[match.gradient];
    if (!product.defined()) {
      Tensor weight = now(gradient.inputs[1]);
      // Copies of the bias fill the last vector of four columns.
      if (match.bias >= 0)
        weight = cat(
            {weight, now(match.bias).unsqueeze(1).expand({weight.size(0), 4 - weight.size(1) % 4})},
            1);
      product = by_parts(flow, match.of_gradient.whole, weight, gradient.attributes, now);
    }
    const int64_t width = gradient.width();
    const Tensor by_x = product.slice(1, 0, width);
    if (value == match.gradient) return times_all(by_x, match.of_gradient.by_row, now);
    Tensor sum = (by_x * now(match.x)).sum(1).unsqueeze(1);
    if (match.bias >= 0) sum = sum + product.slice(1, width, width + 1);
    return reshaped(times_all(sum, match.of_sum.by_row, now), flow[value].type.shape);
  });
}

}  // namespace edgefuse::detail
