#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include <edgefuse/compile/options.h>
#include <edgefuse/core/module/module.h>

namespace edgefuse {

namespace detail {

/// A function of any signature, in the one form that the compiler sees.
using Argument = std::variant<Tensor, Graph>;
using Body = std::function<std::vector<Tensor>(const std::vector<Argument>&)>;

/// A Membership travels as its graph.
Argument to_argument(const Membership& batch);
inline Argument to_argument(Argument argument) { return argument; }
Membership membership_from(const Argument& argument);

template <class T>
T from_argument(const Argument& argument) {
  if constexpr (std::same_as<T, Membership>) {
    return membership_from(argument);
  } else {
    return std::get<T>(argument);
  }
}

/// Keeps one function's compilations, and runs the one that suits each call.
class Dispatcher {
 public:
  explicit Dispatcher(const CompileOptions& options);
  Dispatcher(Dispatcher&&) noexcept;
  Dispatcher& operator=(Dispatcher&&) noexcept;
  ~Dispatcher();

  std::vector<Tensor> call(const Body& body, const std::vector<Argument>& arguments);
  /// Compiles as a first call would, and runs nothing. Does nothing once there is a compilation.
  void prepare(const Body& body, const std::vector<Argument>& arguments);
  CompileReport report() const;
  std::string explain() const;
  void reset();

 private:
  struct State;
  std::unique_ptr<State> state_;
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

/// A module as a function, by reference. It calls forward() if no operator() fits.
template <class Model>
struct ModuleCall {
  template <class... Args>
  auto operator()(const Args&... args) const {
    if constexpr (requires { model(args...); }) {
      return model(args...);
    } else {
      return model.forward(args...);
    }
  }

  Model& model;
};

template <class Function>
Function& original_of(Function& function) {
  return function;
}

template <class Model>
Model& original_of(ModuleCall<Model>& call) {
  return call.model;
}

}  // namespace detail

/// A function that is traced at its first call, and from then on runs as fused kernels.
/// One thread at a time may call it.
template <class Function>
class Compiled {
 public:
  /// Throws for bad options, and traces nothing yet. compile() deduces the type.
  Compiled(Function function, const CompileOptions& options)
      : function_(std::move(function)), dispatcher_(options) {}

  /// Takes tensors, graphs and memberships. Returns what the function returns: nothing, a Tensor,
  /// or a tuple, pair, array or vector of them.
  template <class... Args>
  auto operator()(const Args&... args) {
    static_assert((requires { detail::to_argument(args); } && ...),
                  "a compiled function takes tensors and graphs: pass a number as a tensor");
    using Result = std::decay_t<std::invoke_result_t<Function&, const Args&...>>;
    const auto body = [this](const std::vector<detail::Argument>& arguments) {
      const auto invoke = [&]<size_t... kPlaces>(std::index_sequence<kPlaces...>) {
        return function_(
            static_cast<const Args&>(detail::from_argument<Args>(arguments[kPlaces]))...);
      };
      if constexpr (std::is_void_v<Result>) {
        invoke(std::index_sequence_for<Args...>{});
        return std::vector<Tensor>{};
      } else {
        return detail::to_tensors(invoke(std::index_sequence_for<Args...>{}));
      }
    };
    return detail::from_tensors<Result>(dispatcher_.call(body, {detail::to_argument(args)...}));
  }

  /// What explain() tells, as numbers for a program to check. It is empty in eager mode.
  CompileReport report() const { return dispatcher_.report(); }
  /// Describes the plan of the latest call: each kernel with its ops and the modules that they came
  /// from, the memory, and why anything did not fuse.
  std::string explain() const { return dispatcher_.explain(); }
  /// Forgets every compilation, and frees its memory. The next call traces anew.
  void reset() { dispatcher_.reset(); }
  /// The eager function or module that this was compiled from.
  auto& original() { return detail::original_of(function_); }

 private:
  Function function_;
  detail::Dispatcher dispatcher_;
};

/// Compiles a function of tensors and graphs, which may be a whole training step.
///
/// Its C++ runs only while it is traced. Changes to the tensors that it closes over are seen, but
/// a rebound variable or a host `if` is not: pass whatever varies as an argument.
template <class Function>
  requires(!std::derived_from<std::decay_t<Function>, Module>)
auto compile(Function&& function, const CompileOptions& options = {}) {
  return Compiled<std::decay_t<Function>>(std::forward<Function>(function), options);
}

/// Compiles a module's forward pass, which stays differentiable. The module must outlive it.
template <std::derived_from<Module> Model>
auto compile(Model& model, const CompileOptions& options = {}) {
  return compile(detail::ModuleCall<Model>{model}, options);
}

}  // namespace edgefuse
