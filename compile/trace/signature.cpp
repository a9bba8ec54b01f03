#include <edgefuse/compile/trace/signature.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {
namespace {

using Outcome = std::optional<Mismatch>;

class Binder {
 public:
  Binder(const Signature& signature, const std::vector<Argument>& given)
      : signature_(signature),
        binding_{given, {}, std::vector<int64_t>(signature.symbols.size(), 0)} {}

  std::variant<Binding, Mismatch> run() {
    if (binding_.arguments.size() != signature_.arguments.size()) {
      return Mismatch{"the number of arguments changed"};
    }
    for (size_t i = 0; i < binding_.arguments.size(); ++i) {
      if (const Outcome mismatch = match_argument(i)) return about(i, "", *mismatch);
    }
    for (const Signature::GraphKind& kind : signature_.graphs) {
      if (const Outcome mismatch = match_graph(kind))
        return about(kind.argument, kind.key, *mismatch);
    }
    return std::move(binding_);
  }

 private:
  static Mismatch about(size_t argument, const std::string& key, Mismatch mismatch) {
    const std::string part = key.empty() ? "" : fmt::format(" ({})", key);
    mismatch.reason = fmt::format("argument {}{} {}", argument, part, mismatch.reason);
    return mismatch;
  }

  // A symbol takes the first count that it meets, and all its other places must agree.
  std::optional<int64_t> first_misfit(const Shape& traced, const Shape& given) {
    if (traced.size() != given.size()) return -1;
    for (size_t i = 0; i < traced.size(); ++i) {
      int64_t wanted = traced[i];
      if (const Symbol* symbol = find_symbol(signature_.symbols, wanted)) {
        int64_t& count = binding_.counts[symbol - signature_.symbols.data()];
        if (count == 0) count = given[i];
        wanted = count > 0 ? count : -1;
      }
      if (given[i] != wanted) return given[i];
    }
    return std::nullopt;
  }

  std::string text_of(const Shape& traced) const {
    std::string text;
    for (const int64_t size : traced) {
      text += text.empty() ? "" : ", ";
      text += find_symbol(signature_.symbols, size) != nullptr ? "n" : std::to_string(size);
    }
    return "[" + text + "]";
  }

  Outcome match_tensor(const Signature::TensorKind& traced, const Tensor& tensor) {
    const auto given = Signature::TensorKind::of(tensor);
    if (given.defined != traced.defined)
      return Mismatch{given.defined ? "is now given" : "is now undefined"};
    if (given.type.device != traced.type.device)
      return Mismatch{"is now on " + to_string(given.type.device)};
    if (given.type.dtype != traced.type.dtype)
      return Mismatch{fmt::format("is now {}", to_string(given.type.dtype))};
    if (given.requires_grad != traced.requires_grad || given.has_history != traced.has_history) {
      return Mismatch{"changed in whether it needs a gradient or has a history"};
    }
    const auto misfit = first_misfit(traced.type.shape, given.type.shape);
    if (!misfit) return std::nullopt;
    return Mismatch{fmt::format("changed from {} to {}", text_of(traced.type.shape),
                                to_string(given.type.shape)),
                    misfit};
  }

  Outcome match_argument(size_t position) {
    const auto& traced = signature_.arguments[position];
    const Argument& given = binding_.arguments[position];
    const auto* kind = std::get_if<Signature::TensorKind>(&traced);
    if ((kind != nullptr) != std::holds_alternative<Tensor>(given))
      return Mismatch{"is of another kind"};
    if (kind != nullptr) return match_tensor(*kind, std::get<Tensor>(given));
    const auto* constant = std::get_if<Graph>(&traced);
    if (constant == nullptr || constant->is(std::get<Graph>(given))) return std::nullopt;
    return Mismatch{"is another graph"};
  }

  Outcome match_graph(const Signature::GraphKind& kind) {
    const Edges edges = kind.parent ? Unchecked::derive(binding_.graphs[*kind.parent].graph,
                                                        kind.key, kind.derivation)
                                    : Edges{std::get<Graph>(binding_.arguments[kind.argument]), {}};
    binding_.graphs.push_back(edges);
    if (edges.graph.device() != kind.device)
      return Mismatch{"is now on " + to_string(edges.graph.device())};
    if (edges.graph.bipartite() != kind.bipartite)
      return Mismatch{"changed in whether it is bipartite"};
    const auto misfit = first_misfit(kind.sizes, sizes_of(edges.graph));
    if (!misfit) return match_tensor(kind.values, edges.values);
    return Mismatch{fmt::format("changed its sources, targets and edges from {} to {}",
                                text_of(kind.sizes), to_string(sizes_of(edges.graph))),
                    misfit};
  }

  const Signature& signature_;
  Binding binding_;
};

}  // namespace

Signature::TensorKind Signature::TensorKind::of(const Tensor& tensor) {
  if (!tensor.defined()) return {};
  return {true, type_of(tensor), tensor.requires_grad(), tensor.impl().producer != nullptr};
}

std::variant<Binding, Mismatch> Signature::bind(const std::vector<Argument>& given) const {
  return Binder(*this, given).run();
}

Shape sizes_of(const Graph& graph) {
  return {graph.num_sources(), graph.num_targets(), graph.num_edges()};
}

}  // namespace edgefuse::detail
