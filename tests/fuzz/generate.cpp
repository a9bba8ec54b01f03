#include "fuzz/generate.h"

#include <algorithm>
#include <stdexcept>

#include "fuzz/judge.h"

namespace edgefuse::fuzz {
namespace {

// What an ill-typed op gives, and then every op on that.
constexpr Value kMisfit = -1;

// Few, so that kernels recur in the cache.
const std::vector<Shape> kFeatures{{}, {1}, {3}, {3}, {7}, {8}, {8}, {41}, {2, 8}, {2, 8}, {3, 7}};
const std::vector<int64_t> kLinearWidths{1, 3, 8};
// Too wide to be inlined, so they reach tile kernels. They are read 1, 2 and 4 channels at a time.
const std::vector<int64_t> kHiddenWidths{33, 50, 64};

// Appends steps in moves: each takes a value and returns the next.
class Author {
 public:
  Author(Dice& dice, Program& program) : dice_(dice), program_(program) {}

  void write() {
    const Value first = input({source_rows(), dice_.pick(kFeatures)});
    Value x = layer(first);
    if (dice_.percent(12)) x = layer(x);
    if (dice_.percent(program_.passing == Passing::Dynamic ? 45 : 10))
      x = attempt(dice_.percent(55) ? &Author::rebuild : &Author::across_rows, x);
    if (dice_.percent(6)) x = attempt(&Author::message, x);
    if (dice_.percent(15)) x = attempt(&Author::read_out, x);
    if (dice_.percent(7) && !program_.steps[first].constant)
      x = add(Family::Derivative, {x, first});
    program_.outputs = {x};
    if (dice_.percent(10)) program_.outputs.push_back(dice_.below(x + 1));
  }

  void write_classifier() {
    Value x = input({source_rows(), {dice_.pick<int64_t>({3, 8, 41})}});
    program_.steps[x].sparse = program_.steps[x].constant = dice_.percent(70);
    for (int left = dice_.pick<int>({1, 2, 2, 3}); left > 0; --left) {
      if (dice_.percent(75)) x = add(Family::Dropout, {x});
      if (dice_.percent(80)) x = attempt(&Author::linear_map, x);
      x = layer(x);
      if (dice_.percent(60))
        x = add(
            dice_.pick<std::string_view>({"elu(a)", "relu(a)", "tanh(a)", "leaky_relu(a, 0.2)"}),
            {x});
    }
    program_.outputs = {attempt(&Author::pick, x)};
  }

  void write_edge_mlp() {
    linear_widths_ = &kHiddenWidths;
    const Value first = input({source_rows(), {dice_.pick(kHiddenWidths)}});
    Value x = mlp(attempt(&Author::message, first));
    x = attempt(&Author::reduce, x);
    if (dice_.percent(40)) x = mlp(x);
    if (dice_.percent(25) && !program_.steps[first].constant)
      x = add(Family::Derivative, {x, first});
    program_.outputs = {x};
    if (dice_.percent(20)) program_.outputs.push_back(dice_.below(x + 1));
  }

 private:
  Value mlp(Value x) {
    for (int left = dice_.pick<int>({1, 2, 2, 3}); left > 0; --left) {
      x = attempt(&Author::linear_map, x);
      // It keeps the next layer's inputs near 1.
      x = add(dice_.pick<std::string_view>({"tanh(a)", "sigmoid(a)", "sin(a)", "softmax(a, 1)"}),
              {x});
      if (dice_.percent(50)) x = attempt(&Author::transform, x);
    }
    return x;
  }

  Value pick(Value x) { return add(Family::Pick, {x}); }

  Value rebuild(Value x) { return add(Family::Rebuild, {x}); }
  Value across_rows(Value x) {
    const Rows rows = dice_.pick<Rows>({Rows::Targets, source_rows(), Rows::Edges});
    return add(Family::AcrossRows, {x, some({rows, type(x).features})});
  }

  Value layer(Value x) {
    if (dice_.percent(20)) x = attempt(&Author::transform, x);
    if (dice_.percent(8)) {
      x = attempt(&Author::aggregate, x);
    } else {
      x = attempt(&Author::message, x);
      for (int left = dice_.pick<int>({0, 0, 1, 1, 1, 2}); left > 0; --left) {
        x = attempt(&Author::transform, x);
      }
      x = attempt(&Author::reduce, x);
    }
    return dice_.percent(30) ? attempt(&Author::transform, x) : x;
  }

  // Nodes to edges.
  Value message(Value x) {
    const Value near = add(Family::Gather, {x});
    if (near == kMisfit || dice_.percent(45)) return near;
    const bool from_source = program_.steps[near].op == op_named("g.src(a)");
    const Type other_end{from_source ? Rows::Targets : source_rows(), type(x).features};
    const Value far = add(from_source ? "g.dst(a)" : "g.src(a)", {some(other_end)});
    const int64_t roll = dice_.below(100);
    if (roll < 15) return linear_map(add("a - b", {near, far}));
    if (roll < 30) return linear_map(add("cat({a, b}, -1)", {near, far}));
    if (roll < 38) return linear_map(add("cat({a, b, c}, -1)", {near, far, some(type(near))}));
    return add(Family::Binary, {near, far});
  }

  // Keeps the rows, whether nodes or edges.
  Value transform(Value x) {
    const int64_t roll = dice_.below(100);
    if (roll < 18) return add(Family::Unary, {x});
    if (roll < 36) return add(Family::Binary, {x, broadcast_to(x)});
    if (roll < 42) return add("(a * b)", {add("sigmoid(a)", {broadcast_to(x)}), x});
    if (roll < 56) return linear_map(x);
    if (roll < 63) return add(Family::Dropout, {x});
    if (roll < 74) return add(Family::View, {x});
    if (roll < 78) return add("cat({a, b}, 1)", {x, some(type(x))});
    if (roll < 86) return type(x).features.empty() ? kMisfit : add(Family::OverFeatures, {x});
    if (roll < 90) return add(Family::Binary, {x, add(Family::OverRows, {x})});
    if (type(x).rows != Rows::Edges) return kMisfit;
    if (roll < 93) return add(Family::Softmax, {x});
    return add(Family::Binary, {x, add(Family::Gather, {add(some_reduction(), {x})})});
  }

  // Edges to nodes.
  Value reduce(Value x) {
    const Family reduction = some_reduction();
    const int64_t roll = dice_.below(100);
    if (roll < 25) {
      const Value weighted = add("(a * b)", {attention(x), dice_.percent(50) ? x : some(type(x))});
      return dice_.percent(70) ? add("g.sum(a)", {weighted}) : add(reduction, {weighted});
    }
    if (roll < 31) return add("cat({a, b}, 1)", {add(reduction, {x}), add(reduction, {x})});
    if (roll < 39) return add(Family::Binary, {add(reduction, {x}), add(some_reduction(), {x})});
    return add(reduction, {x});
  }

  // Weights that broadcast to x: one for each head, or one for each channel.
  Value attention(Value x) {
    const bool by_head = !type(x).features.empty() && dice_.percent(60);
    Value score = x;
    if (dice_.percent(40)) score = add("(a * b)", {score, broadcast_to(x)});
    if (by_head) score = add("a.sum(-1)", {score});
    Value alpha = dice_.percent(70) ? add("g.softmax(a)", {score}) : add(Family::Softmax, {score});
    if (dice_.percent(20)) alpha = add(Family::Dropout, {alpha});
    return by_head ? add("a.unsqueeze(-1)", {alpha}) : alpha;
  }

  Value aggregate(Value x) {
    if (dice_.percent(25)) return add("g.aggregate(a)", {x});
    Shape heads = type(x).features;
    if (!heads.empty()) heads.pop_back();
    Value weight = some({Rows::Edges, heads});
    if (dice_.percent(50)) weight = add(Family::Softmax, {weight});
    return add("g.aggregate(a, b)", {x, weight});
  }

  Value read_out(Value x) { return add(dice_.percent(65) ? Family::Pick : Family::OverRows, {x}); }

  Value linear_map(Value x) {
    if (x == kMisfit || type(x).features.empty()) return kMisfit;
    const int64_t in = type(x).features.back();
    const int64_t out = dice_.pick(*linear_widths_);
    if (dice_.percent(20)) return add("matmul(a, b)", {x, some({Rows::None, {in, out}})});
    const Value weight = some({Rows::None, {out, in}});
    if (dice_.percent(50)) return add("linear(a, b)", {x, weight});
    return add("linear(a, b, c)", {x, weight, some({Rows::None, {out}})});
  }

  // An edge feature or a residual, a bias, a temperature, or one number for each row or head.
  Value broadcast_to(Value x) {
    Type other = type(x);
    const int64_t roll = dice_.below(100);
    if (roll < 20) other.rows = Rows::None;
    if (roll >= 20 && roll < 35) other = {};
    if (roll >= 35 && roll < 60 && !other.features.empty()) other.features.back() = 1;
    if (other.rows == Rows::Edges && dice_.percent(30)) {
      other.rows = dice_.percent(50) ? source_rows() : Rows::Targets;
      return add(Family::Gather, {some(other)});
    }
    return some(other);
  }

  // An earlier value of this type, or a new input.
  Value some(const Type& wanted) {
    std::vector<Value> earlier;
    for (Value value = 0; value < std::ssize(program_.steps); ++value) {
      if (type(value) == wanted) earlier.push_back(value);
    }
    return !earlier.empty() && dice_.percent(55) ? dice_.pick(earlier) : input(wanted);
  }

  // Makes a move until it fits. If it never does, x stays.
  Value attempt(Value (Author::*move)(Value), Value x) {
    const size_t steps = program_.steps.size();
    for (int tries = 0; tries < 8; ++tries) {
      if (const Value result = (this->*move)(x); result != kMisfit) return result;
      program_.steps.resize(steps);
    }
    return x;
  }

  Value input(const Type& type) {
    const auto seed = static_cast<uint64_t>(dice_.below(INT64_MAX));
    return append({nullptr, {}, type, dice_.percent(12), seed});
  }

  Value add(Family family, const std::vector<Value>& operands) {
    return add(dice_.pick(ops_of(family))->text, operands);
  }

  Value add(std::string_view op, const std::vector<Value>& operands) {
    if (std::ranges::count(operands, kMisfit) > 0) return kMisfit;
    Step step{op_named(op), operands, {}};
    const std::optional<Type> type = infer_type(program_, step);
    if (!type) return kMisfit;
    step.type = *type;
    return append(step);
  }

  Value append(const Step& step) {
    program_.steps.push_back(step);
    return std::ssize(program_.steps) - 1;
  }

  Family some_reduction() { return dice_.percent(75) ? Family::ToTargets : Family::ToSources; }
  Rows source_rows() const { return program_.bipartite() ? Rows::Sources : Rows::Targets; }
  Type type(Value value) const { return program_.steps.at(value).type; }

  Dice& dice_;
  Program& program_;
  const std::vector<int64_t>* linear_widths_ = &kLinearWidths;
};

Topology side_by_side(const Topology& part, int64_t copies) {
  Topology all = part;
  for (int64_t copy = 1; copy < copies; ++copy) {
    for (const Edge& edge : part.edges)
      all.edges.push_back({all.sources + edge.source, all.targets + edge.target});
    all.sources += part.sources;
    all.targets += part.targets;
  }
  return all;
}

// Only the steps are drawn again, so that awkward graphs keep their share.
Program well_posed(const Program& blank, Dice& dice, void (Author::*write)()) {
  for (int drafts = 0; drafts < 1000; ++drafts) {
    Program draft = blank;
    (Author(dice, draft).*write)();
    if (const auto program = tidied(draft); program && is_well_posed(*program)) return *program;
  }
  throw std::logic_error("no program is well posed on " + to_string(blank.graphs.front()));
}

}  // namespace

Program random_program(uint64_t seed) {
  Dice dice(seed);
  Program blank;
  blank.passing = dice.pick<Passing>({Passing::ClosedOver, Passing::Arguments, Passing::Dynamic});
  blank.whole_step = dice.percent(60);
  blank.dtype = dice.percent(60) ? DType::Float32 : DType::Float64;
  const bool bipartite = dice.percent(25);
  blank.graphs = {random_topology(dice, bipartite)};
  if (blank.passing == Passing::Dynamic) blank.graphs.push_back(random_topology(dice, bipartite));

  return well_posed(blank, dice, &Author::write);
}

Program random_edge_mlp(uint64_t seed, int64_t copies) {
  Dice dice(seed);
  Program blank;
  blank.passing = dice.pick<Passing>({Passing::ClosedOver, Passing::Arguments, Passing::Dynamic});
  blank.whole_step = dice.percent(60);
  blank.dtype = DType::Float32;
  const bool bipartite = dice.percent(25);
  // A CPU leaves few rows to the library.
  const size_t least_edges = dice.percent(70) ? 500 : 0;
  while (blank.graphs.empty() || blank.graphs[0].edges.size() < least_edges)
    blank.graphs = {random_topology(dice, bipartite)};
  if (least_edges > 0) blank.graphs[0] = side_by_side(blank.graphs[0], copies);
  if (blank.passing == Passing::Dynamic) blank.graphs.push_back(random_topology(dice, bipartite));
  // In that order, tile kernels begin the sums.
  for (Topology& graph : blank.graphs) {
    if (seed % 2 == 0) std::ranges::stable_sort(graph.edges, {}, &Edge::target);
  }
  return well_posed(blank, dice, &Author::write_edge_mlp);
}

Program random_classifier(uint64_t seed) {
  Dice dice(seed);
  Program blank;
  blank.whole_step = dice.percent(70);
  blank.dtype = dice.percent(60) ? DType::Float32 : DType::Float64;
  blank.graphs = {random_topology(dice, dice.percent(10))};
  std::vector<int64_t>& picked = blank.graphs.front().picked;
  picked.resize(std::min<size_t>(picked.size(), dice.between(1, 4)));
  if (picked.empty() && blank.graphs.front().targets > 0) picked.push_back(0);
  return well_posed(blank, dice, &Author::write_classifier);
}

}  // namespace edgefuse::fuzz
