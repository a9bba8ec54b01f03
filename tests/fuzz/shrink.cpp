// Each kind of candidate is smaller in one way and larger in none that came before it, so
// shrinking ends.

#include "fuzz/shrink.h"

#include <algorithm>
#include <set>

#include "fuzz/judge.h"

namespace edgefuse::fuzz {
namespace {

using Programs = std::vector<Program>;

// Of a long list, only large pieces are tried: each try is a compilation.
constexpr int64_t kMostPieces = 16;

Programs with_fewer_ops(const Program& program) {
  Programs candidates;
  if (program.outputs.size() > 1) {
    for (const Value output : program.outputs) candidates.emplace_back(program).outputs = {output};
  }
  const Value last = std::ssize(program.steps) - 1;
  for (Value value = 0; value < last; ++value) candidates.emplace_back(program).outputs = {value};
  for (Value value = last; value >= 0; --value) {
    const Step& step = program.steps[value];
    if (step.op == nullptr) continue;
    candidates.emplace_back(program).steps[value] = {nullptr, {}, step.type, false, 100U + value};
    for (const Value operand : step.operands) {
      Program& bypassed = candidates.emplace_back(program);
      for (Step& later : bypassed.steps) std::ranges::replace(later.operands, value, operand);
      std::ranges::replace(bypassed.outputs, value, operand);
    }
  }
  return candidates;
}

Programs in_simpler_forms(const Program& program) {
  Programs candidates;
  if (program.graphs.size() > 1) {
    for (const Topology& graph : program.graphs) candidates.emplace_back(program).graphs = {graph};
  } else if (program.passing != Passing::ClosedOver) {
    candidates.emplace_back(program).passing = Passing::ClosedOver;
  }
  if (!program.whole_step) candidates.emplace_back(program).whole_step = true;
  if (program.dtype != DType::Float64) candidates.emplace_back(program).dtype = DType::Float64;
  return candidates;
}

// The list without all of it, without either half, without each quarter, and so on.
template <class T>
std::vector<std::vector<T>> sublists(const std::vector<T>& list) {
  std::vector<std::vector<T>> shorter;
  const int64_t size = std::ssize(list);
  for (int64_t piece = size; piece > 0 && piece * kMostPieces >= size; piece /= 2) {
    for (int64_t begin = 0; begin < size; begin += piece) {
      std::vector<T>& rest = shorter.emplace_back(list);
      rest.erase(rest.begin() + begin, rest.begin() + std::min(size, begin + piece));
    }
  }
  return shorter;
}

// Folds higher node numbers onto lower ones, which keeps every edge.
Topology with_at_most(int64_t nodes, Topology graph) {
  graph.sources = std::min(graph.sources, nodes);
  graph.targets = std::min(graph.targets, nodes);
  for (Edge& edge : graph.edges) edge = {edge.source % nodes, edge.target % nodes};
  for (int64_t& node : graph.picked) node %= nodes;
  return graph;
}

Programs on_smaller_graphs(const Program& program) {
  Programs candidates;
  for (size_t i = 0; i < program.graphs.size(); ++i) {
    const Topology& graph = program.graphs[i];
    const int64_t nodes = std::max(graph.sources, graph.targets);
    for (int64_t fewer = nodes / 2; fewer > 0; fewer /= 2) {
      candidates.emplace_back(program).graphs[i] = with_at_most(nodes - fewer, graph);
    }
    for (const auto& edges : sublists(graph.edges)) {
      candidates.emplace_back(program).graphs[i].edges = edges;
    }
    for (const auto& picked : sublists(graph.picked)) {
      candidates.emplace_back(program).graphs[i].picked = picked;
    }
  }
  return candidates;
}

// A width's multiples shrink with it, since they may be its concatenations.
Programs with_narrower_rows(const Program& program) {
  std::set<int64_t> widths;
  for (const Step& step : program.steps) {
    if (step.op == nullptr) widths.insert(step.type.features.begin(), step.type.features.end());
  }
  Programs candidates;
  for (const int64_t width : widths) {
    for (int64_t narrower = 1; narrower < width; narrower *= 2) {
      for (Step& step : candidates.emplace_back(program).steps) {
        for (int64_t& size : step.type.features) {
          if (size % width == 0) size = size / width * narrower;
        }
      }
    }
  }
  return candidates;
}

std::optional<Program> first_failing(const Programs& candidates,
                                     const std::function<bool(const Program&)>& fails) {
  for (const Program& candidate : candidates) {
    std::optional<Program> program = tidied(candidate);
    if (program && is_well_posed(*program) && fails(*program)) return program;
  }
  return std::nullopt;
}

}  // namespace

Program shrink(Program program, const std::function<bool(const Program&)>& fails) {
  for (bool progress = true; progress;) {
    progress = false;
    for (const auto kind :
         {with_fewer_ops, in_simpler_forms, on_smaller_graphs, with_narrower_rows}) {
      while (const std::optional<Program> smaller = first_failing(kind(program), fails)) {
        program = *smaller;
        progress = true;
      }
    }
  }
  return program;
}

}  // namespace edgefuse::fuzz
