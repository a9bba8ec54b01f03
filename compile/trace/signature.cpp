#include <algorithm>

#include <edgefuse/compile/trace/signature.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {
namespace {

using Outcome = std::optional<Mismatch>;

std::string text_of(const Dims& traced) {
  std::string text;
  for (const Size& size : traced)
    text += (text.empty() ? "" : ", ") + (size.varies() ? "n" : size.name());
  return "[" + text + "]";
}

class Binder {
 public:
  Binder(const Signature& signature, const std::vector<Argument>& given)
      : signature_(signature), binding_{given, {}, std::vector<int64_t>(signature.domains, 0)} {}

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
    // Only now has each domain its count.
    if (const Outcome mismatch = match_sizes()) return *mismatch;
    return std::move(binding_);
  }

 private:
  static Mismatch about(size_t argument, const std::string& key, Mismatch mismatch) {
    const std::string part = key.empty() ? "" : fmt::format(" ({})", key);
    mismatch.reason = fmt::format("argument {}{} {}", argument, part, mismatch.reason);
    return mismatch;
  }

  // A size with a reason to be what it is only follows others.
  void take_counts(const Dims& traced, const std::vector<std::string>& reasons,
                   const Shape& given) {
    for (size_t i = 0; i < std::min(reasons.size(), given.size()); ++i) {
      if (traced[i].varies() && reasons[i].empty())
        binding_.counts[traced[i].domain()->number] = given[i];
    }
  }

  Outcome misfit(const char* what, const Dims& traced, const std::vector<std::string>& reasons,
                 const Shape& given) const {
    size_t i = 0;
    if (traced.size() == given.size()) {
      while (i < given.size() && traced[i].at(binding_.counts) == given[i]) ++i;
      if (i == given.size()) return std::nullopt;
    }
    Mismatch mismatch{
        fmt::format("changed {}from {} to {}", what, text_of(traced), to_string(given))};
    if (traced.size() == given.size()) mismatch.new_size = given[i];
    if (mismatch.new_size && i < reasons.size()) mismatch.restriction = reasons[i];
    return mismatch;
  }

  Outcome match_sizes() const {
    for (size_t i = 0; i < binding_.arguments.size(); ++i) {
      const auto* kind = std::get_if<Signature::TensorKind>(&signature_.arguments[i]);
      if (kind == nullptr || !kind->defined) continue;
      const Shape& shape = std::get<Tensor>(binding_.arguments[i]).shape();
      if (const Outcome mismatch = misfit("", kind->type.shape, kind->reasons, shape))
        return about(i, "", *mismatch);
    }
    for (size_t i = 0; i < signature_.graphs.size(); ++i) {
      const Signature::GraphKind& kind = signature_.graphs[i];
      const auto& [graph, values] = binding_.graphs[i];
      Outcome mismatch =
          misfit("its sources, targets and edges ", kind.sizes, kind.reasons, sizes_of(graph));
      if (!mismatch && values.defined())
        mismatch = misfit("", kind.values.type.shape, {}, values.shape());
      if (mismatch) return about(kind.argument, kind.key, *mismatch);
    }
    for (const auto& [size, reason] : signature_.not_zero) {
      if (size.at(binding_.counts) == 0)
        return Mismatch{"a row count, or the difference of two, is now 0", 0, reason};
    }
    return std::nullopt;
  }

  Outcome match_tensor(const Signature::TensorKind& traced, const Tensor& tensor) {
    if (tensor.defined() != traced.defined)
      return Mismatch{tensor.defined() ? "is now given" : "is now undefined"};
    if (!tensor.defined()) return std::nullopt;
    if (tensor.device() != traced.type.device)
      return Mismatch{"is now on " + to_string(tensor.device())};
    if (tensor.dtype() != traced.type.dtype)
      return Mismatch{fmt::format("is now {}", to_string(tensor.dtype()))};
    if (tensor.requires_grad() != traced.requires_grad ||
        (tensor.impl().producer != nullptr) != traced.has_history) {
      return Mismatch{"changed in whether it needs a gradient or has a history"};
    }
    take_counts(traced.type.shape, traced.reasons, tensor.shape());
    return std::nullopt;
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
    take_counts(kind.sizes, kind.reasons, sizes_of(edges.graph));
    return match_tensor(kind.values, edges.values);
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

bool Signature::is_general() const {
  return !graphs.empty() || std::ranges::any_of(arguments, [](const auto& argument) {
    const auto* kind = std::get_if<TensorKind>(&argument);
    return kind != nullptr && kind->type.shape.varies();
  });
}

Shape sizes_of(const Graph& graph) {
  return {graph.num_sources(), graph.num_targets(), graph.num_edges()};
}

bool is_a_list_of_pairs(const Dims& shape, DType dtype) {
  return shape.size() == 2 && shape[0] == 2 && is_integer(dtype);
}

int64_t dim_that_may_vary(const Tensor& tensor) {
  return is_a_list_of_pairs(tensor.shape(), tensor.dtype()) ? 1 : 0;
}

Shape varying_sizes(const Argument& argument) {
  if (const auto* graph = std::get_if<Graph>(&argument)) return sizes_of(*graph);
  const auto& tensor = std::get<Tensor>(argument);
  return tensor.defined() && tensor.dim() > 0 ? Shape{tensor.size(dim_that_may_vary(tensor))}
                                              : Shape{};
}

}  // namespace edgefuse::detail
