#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <edgefuse/core/graph/membership.h>
#include <edgefuse/core/tracing/profile_scope.h>

namespace edgefuse {

namespace detail {
class EvalScope;
}

/// A parameter or buffer, with its dotted path from the module that was asked.
struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// A layer or a model: named parameters, buffers and children, and a `forward`.
/// Define whichever `forward` suits, and call the module as a function.
class Module {
 public:
  Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  virtual ~Module() = default;

  // Each calls the forward() of the same arguments, within a Scope.
  Tensor operator()(const Tensor& x);
  Tensor operator()(const Tensor& x, const Graph& graph);
  Tensor operator()(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                    const Tensor& edge_attr);
  Tensor operator()(const Tensor& x, const Membership& batch);
  Tensor operator()(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                    const Tensor& edge_attr, const Membership& batch);

  /// Throws, unless overridden.
  virtual Tensor forward(const Tensor& x);
  /// Ignores the graph, unless overridden.
  virtual Tensor forward(const Tensor& x, const Graph& graph);
  /// How fit() and Predictor call a model: with [edges] weights and [edges, features] features,
  /// either of which may be undefined. Unless it is overridden, a module that reads the graph
  /// refuses both, except that fit() and predict() let it leave their data set's own unread.
  virtual Tensor forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                         const Tensor& edge_attr);

  /// For a batch of graphs. These two ignore it, unless overridden.
  virtual Tensor forward(const Tensor& x, const Membership& batch);
  virtual Tensor forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                         const Tensor& edge_attr, const Membership& batch);

  /// This module's, then each child's, under names such as "convs.0.lin.weight".
  std::vector<NamedTensor> named_parameters() const;
  std::vector<NamedTensor> named_buffers() const;
  /// Without the names, for an optimiser.
  std::vector<Tensor> parameters() const;

  /// Modules begin in training mode. These reach every child.
  void train(bool on = true);
  void eval() { train(false); }
  bool training() const;

  /// Moves parameters and buffers in place, so that handles to them stay valid.
  void to(Device device);
  /// The same for their precision. Integer buffers keep their type.
  void to(DType dtype);

 protected:
  /// Credits the ops made during its life to a module, for explain(), `unfused` and the profiler.
  /// Module's own call operators make one; so should any that a layer adds.
  class Scope {
   public:
    explicit Scope(const Module& module);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

    /// Returns the module's output, having shown it to check_precision() if that is watching.
    Tensor output(Tensor result) const;

   private:
    const Module& module_;
    bool is_outermost_;
    std::string outer_;
    detail::Span span_;
  };

  /// Registers a copy of `value` as a learnable tensor, and returns the handle to keep.
  Tensor parameter(const std::string& name, const Tensor& value);
  /// Registers state that is not learned.
  Tensor buffer(const std::string& name, const Tensor& value);

  /// Builds a child, which this module owns. Its name may hold dots, as in "convs.0".
  template <class T, class... Args>
  T& child(const std::string& name, Args&&... args) {
    auto module = std::make_unique<T>(std::forward<Args>(args)...);
    T& reference = *module;
    child(name, std::move(module));
    return reference;
  }
  /// The same for one that is already built.
  Module& child(const std::string& name, std::unique_ptr<Module> module);

 private:
  friend class detail::EvalScope;

  /// As in "convs.0.lin"; empty for a module with no parent.
  std::string path() const;

  const Module& root() const;
  void claim(const std::string& name) const;
  std::vector<NamedTensor> collect(std::vector<NamedTensor> Module::* tensors) const;
  void convert(const std::function<Tensor(const Tensor&)>& conversion) const;

  const Module* parent_ = nullptr;
  std::string name_;  ///< Within the parent.
  std::vector<NamedTensor> parameters_;
  std::vector<NamedTensor> buffers_;
  std::vector<std::pair<std::string, std::unique_ptr<Module>>> children_;
  // Shared, so that a compiled function can watch it without outliving it.
  std::shared_ptr<bool> training_ = std::make_shared<bool>(true);
};

/// A module that can use all that a call may bring. The shorter calls leave the rest undefined.
class GraphModule : public Module {
 public:
  Tensor forward(const Tensor& x, const Graph& graph) final {
    return forward(x, graph, {}, {}, {});
  }
  Tensor forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                 const Tensor& edge_attr) final {
    return forward(x, graph, edge_weight, edge_attr, {});
  }
  Tensor forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                 const Tensor& edge_attr, const Membership& batch) override = 0;
  using Module::forward;
};

/// A module whose result depends on which graph each node is in.
class GraphwiseModule : public Module {
 public:
  Tensor forward(const Tensor& x) final { return forward(x, Membership()); }
  Tensor forward(const Tensor& x, const Membership& batch) override = 0;
  Tensor forward(const Tensor& x, const Graph& /*graph*/, const Tensor& /*edge_weight*/,
                 const Tensor& /*edge_attr*/, const Membership& batch) final {
    return forward(x, batch);
  }
  using Module::forward;
};

/// Runs its layers in turn, giving the graph and the batch to those that take them. They are named
/// "0", "1", ...
class Sequential : public GraphModule {
 public:
  /// Builds a T from `args`, as the last layer.
  template <class T, class... Args>
  T& add(Args&&... args) {
    T& layer = child<T>(std::to_string(layers_.size()), std::forward<Args>(args)...);
    layers_.push_back(&layer);
    return layer;
  }

  Tensor forward(const Tensor& x) override { return forward(x, Membership()); }
  Tensor forward(const Tensor& x, const Membership& batch) override;
  Tensor forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                 const Tensor& edge_attr, const Membership& batch) override;
  using GraphModule::forward;

 private:
  std::vector<Module*> layers_;
};

}  // namespace edgefuse
