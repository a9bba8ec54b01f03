#pragma once

// Between a user's function and the one form that the compiler sees.

#include <functional>
#include <tuple>
#include <utility>
#include <variant>

#include <edgefuse/core/error.h>
#include <edgefuse/core/graph/hetero_graph.h>
#include <edgefuse/core/graph/membership.h>

namespace edgefuse::detail {

using Argument = std::variant<Tensor, Graph>;
using Body = std::function<std::vector<Tensor>(const std::vector<Argument>&)>;

/// A Membership travels as its graph.
Argument to_argument(const Membership& batch);
Membership membership_from(const Argument& argument);

/// The arguments of one call. Typed ones travel as their parts.
struct ArgumentList {
  void add(const Tensor& tensor) { parts.emplace_back(tensor); }
  void add(const Graph& graph) { parts.emplace_back(graph); }
  void add(const Membership& batch) { parts.push_back(to_argument(batch)); }
  void add(const HeteroGraph& graph) { add(graph.relations()); }
  template <class Type, class Part>
  void add(const std::map<Type, Part>& typed) {
    for (const auto& [type, part] : typed) {
      types += (&type == &typed.begin()->first ? "{" : ", ") + name_of(type);
      add(part);
    }
    types += typed.empty() ? "{}" : "}";
  }

  static std::string name_of(const std::string& type) { return type; }
  static std::string name_of(const EdgeType& type) { return to_string(type); }

  std::vector<Argument> parts;
  std::string types;
};

/// Puts arguments together again, each in the form of the one given.
struct ArgumentReader {
  Tensor take(const Tensor& /*given*/) { return std::get<Tensor>(*next++); }
  Graph take(const Graph& /*given*/) { return std::get<Graph>(*next++); }
  Membership take(const Membership& /*given*/) { return membership_from(*next++); }
  HeteroGraph take(const HeteroGraph& given) { return HeteroGraph(take(given.relations())); }
  template <class Type, class Part>
  std::map<Type, Part> take(std::map<Type, Part> typed) {
    for (auto& [type, part] : typed) part = take(part);
    return typed;
  }

  const Argument* next;
};

/// The names of the types that a compiled function takes and gives. Its compilations know only
/// tensors and graphs, so these must not change.
class TypeNames {
 public:
  void check_arguments(const ArgumentList& arguments) {
    hold(taken_, arguments.types, "was given");
  }

  std::vector<Tensor> to_tensors(const HeteroFeatures& result) {
    ArgumentList list;
    list.add(result);
    hold(given_, list.types, "returned");
    std::vector<Tensor> tensors;
    for (const auto& [type, tensor] : result) {
      tensors.push_back(tensor);
      result_[type];
    }
    return tensors;
  }

  HeteroFeatures from_tensors(const std::vector<Tensor>& tensors) const {
    HeteroFeatures result = result_;
    for (auto next = tensors.begin(); auto& [type, tensor] : result) tensor = *next++;
    return result;
  }

 private:
  static void hold(std::string& first, const std::string& now, const char* verb) {
    if (first.empty()) first = now;
    if (now == first) return;
    throw Error(std::string("a compiled function first ") + verb + " the types " + first +
                ", and now " + now +
                ": keep to the same ones, with no rows where a type is absent, or call reset()");
  }

  std::string taken_, given_;
  HeteroFeatures result_;
};

/// Between what a function returns and a Body's list.
template <class Result>
std::vector<Tensor> to_tensors(const Result& result) {
  if constexpr (std::same_as<Result, Tensor>) {
    return {result};
  } else if constexpr (std::same_as<Result, std::vector<Tensor>>) {
    return result;
  } else {
    return std::apply([](const auto&... parts) { return std::vector<Tensor>{parts...}; }, result);
  }
}

template <class Result>
Result from_tensors(const std::vector<Tensor>& tensors) {
  if constexpr (std::same_as<Result, Tensor>) {
    return tensors.front();
  } else if constexpr (std::same_as<Result, std::vector<Tensor>>) {
    return tensors;
  } else if constexpr (!std::is_void_v<Result>) {
    return [&]<size_t... kParts>(std::index_sequence<kParts...>) {
      return Result{tensors[kParts]...};
    }(std::make_index_sequence<std::tuple_size_v<Result>>{});
  }
}

}  // namespace edgefuse::detail
