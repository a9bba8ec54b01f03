#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include <edgefuse/compile/arguments.h>
#include <edgefuse/compile/options.h>
#include <edgefuse/core/module/module.h>

namespace edgefuse {

namespace detail {

/// Keeps one function's compilations, and runs the one that suits each call.
class Dispatcher {
 public:
  /// Each length of a replay needs a capture of its own, so there is only one.
  static constexpr int64_t kCallsAReplay = 8;

  explicit Dispatcher(const CompileOptions& options);
  Dispatcher(Dispatcher&&) noexcept;
  Dispatcher& operator=(Dispatcher&&) noexcept;
  ~Dispatcher();

  std::vector<Tensor> call(const Body& body, const std::vector<Argument>& arguments);
  /// The same as so many calls whose results are dropped. Each kCallsAReplay share a CUDA graph.
  void repeat(const Body& body, const std::vector<Argument>& arguments, int64_t times);
  /// Compiles as a first call would, and runs nothing. Does nothing once there is a compilation.
  void prepare(const Body& body, const std::vector<Argument>& arguments);
  CompileReport report() const;
  std::string explain() const;
  void reset();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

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

  /// Takes tensors, graphs and memberships, and the typed forms of the first two. Returns what the
  /// function returns: nothing, a Tensor, a tuple, pair, array or vector of them, or
  /// HeteroFeatures.
  template <class... Args>
  auto operator()(const Args&... args) {
    detail::ArgumentList list;
    static_assert((requires { list.add(args); } && ...),
                  "a compiled function takes tensors and graphs: pass a number as a tensor");
    (list.add(args), ...);
    type_names_.check_arguments(list);
    using Result = std::decay_t<std::invoke_result_t<Function&, const Args&...>>;
    constexpr bool kIsTyped = std::same_as<Result, HeteroFeatures>;
    const auto body = [&](const std::vector<detail::Argument>& arguments) {
      [[maybe_unused]] detail::ArgumentReader reader{arguments.data()};
      const std::tuple<Args...> passed{reader.take(args)...};
      if constexpr (std::is_void_v<Result>) {
        std::apply(function_, passed);
        return std::vector<Tensor>{};
      } else if constexpr (kIsTyped) {
        return type_names_.to_tensors(std::apply(function_, passed));
      } else {
        return detail::to_tensors(std::apply(function_, passed));
      }
    };
    const std::vector<Tensor> results = dispatcher_.call(std::cref(body), list.parts);
    if constexpr (kIsTyped) {
      return type_names_.from_tensors(results);
    } else {
      return detail::from_tensors<Result>(results);
    }
  }

  /// What explain() tells, as numbers for a program to check. It is empty in eager mode.
  CompileReport report() const { return dispatcher_.report(); }
  /// Describes the plan of the latest call: each kernel with its ops and the modules that they came
  /// from, the memory, and why anything did not fuse.
  std::string explain() const { return dispatcher_.explain(); }
  /// Forgets every compilation, and frees its memory. The next call traces anew.
  void reset() {
    dispatcher_.reset();
    type_names_ = {};
  }
  /// The eager function or module that this was compiled from.
  auto& original() { return detail::original_of(function_); }

 private:
  Function function_;
  detail::Dispatcher dispatcher_;
  detail::TypeNames type_names_;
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
