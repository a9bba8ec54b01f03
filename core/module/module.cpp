#include <algorithm>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/graph/edge_values.h>
#include <edgefuse/core/module/module.h>
#include <edgefuse/core/module/module_outputs.h>
#include <edgefuse/core/tracing/span.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse {
namespace {

// The module whose forward(x, graph) last returned without having looked at the graph.
thread_local const Module* ignored_the_graph = nullptr;

thread_local const Module* outermost_running = nullptr;

// Without namespaces or template arguments.
std::string class_name(const Module& module) {
  std::string name = detail::demangled(typeid(module).name());
  name = name.substr(0, name.find('<'));
  return name.substr(name.rfind(':') + 1);
}

}  // namespace

std::string Module::path() const {
  if (parent_ == nullptr || parent_->parent_ == nullptr) return name_;
  return fmt::format("{}.{}", parent_->path(), name_);
}

const Module& Module::root() const { return parent_ != nullptr ? parent_->root() : *this; }

Module::Scope::Scope(const Module& module)
    : module_(module), is_outermost_(outermost_running == nullptr) {
  if (is_outermost_) outermost_running = &module;
  if (auto* tracer = detail::active_tracer()) outer_ = tracer->enter_module(module.path());
  if (!detail::profiling()) return;
  const std::string name = module.parent_ != nullptr ? module.path() : class_name(module);
  // A layer with call operators of its own makes a second scope when it is called through Module's.
  if (name != detail::profiled_module()) span_.begin({EventKind::Module, name, name});
}

Tensor Module::Scope::output(Tensor result) const {
  if (auto* outputs = detail::ModuleOutputs::active()) outputs->add(module_.path(), result);
  return result;
}

Module::Scope::~Scope() {
  if (is_outermost_) outermost_running = nullptr;
  if (auto* tracer = detail::active_tracer()) tracer->enter_module(outer_);
}

Tensor Module::operator()(const Tensor& x) {
  const Scope scope(*this);
  return scope.output(forward(x));
}

Tensor Module::operator()(const Tensor& x, const Graph& graph) {
  const Scope scope(*this);
  return scope.output(forward(x, graph));
}

Tensor Module::operator()(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                          const Tensor& edge_attr) {
  const Scope scope(*this);
  return scope.output(forward(x, graph, edge_weight, edge_attr));
}

Tensor Module::operator()(const Tensor& x, const Membership& batch) {
  const Scope scope(*this);
  return scope.output(forward(x, batch));
}

Tensor Module::operator()(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                          const Tensor& edge_attr, const Membership& batch) {
  const Scope scope(*this);
  return scope.output(forward(x, graph, edge_weight, edge_attr, batch));
}

Tensor Module::forward(const Tensor& /*x*/) {
  fail(
      "this module has no forward() for these arguments: a graph layer is called as layer(x, "
      "graph), or if it defines only that form, as layer(x, graph, edge_weight, edge_attr)");
}

Tensor Module::forward(const Tensor& x, const Graph& /*graph*/) {
  Tensor result = forward(x);
  ignored_the_graph = this;
  return result;
}

// A module that has no use for the edges, as a Linear in a Sequential, has none for their values.
Tensor Module::forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                       const Tensor& edge_attr) {
  ignored_the_graph = nullptr;
  Tensor result = forward(x, graph);
  if (ignored_the_graph != this && (edge_weight.defined() || edge_attr.defined()))
    detail::refuse_unread(class_name(*this), edge_weight, edge_attr);
  return result;
}

Tensor Module::forward(const Tensor& x, const Membership& /*batch*/) { return forward(x); }

Tensor Module::forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                       const Tensor& edge_attr, const Membership& /*batch*/) {
  return forward(x, graph, edge_weight, edge_attr);
}

std::vector<NamedTensor> Module::collect(std::vector<NamedTensor> Module::* tensors) const {
  std::vector<NamedTensor> all = this->*tensors;
  for (const auto& [prefix, module] : children_) {
    for (const auto& [name, tensor] : module->collect(tensors)) {
      all.push_back({fmt::format("{}.{}", prefix, name), tensor});
    }
  }
  return all;
}

std::vector<NamedTensor> Module::named_parameters() const { return collect(&Module::parameters_); }

std::vector<NamedTensor> Module::named_buffers() const { return collect(&Module::buffers_); }

std::vector<Tensor> Module::parameters() const {
  std::vector<Tensor> tensors;
  for (const NamedTensor& named : named_parameters()) tensors.push_back(named.tensor);
  return tensors;
}

void Module::train(bool on) {
  if (auto* tracer = detail::active_tracer()) tracer->flag_written(training_);
  *training_ = on;
  for (const auto& [name, module] : children_) module->train(on);
}

bool Module::training() const {
  if (auto* tracer = detail::active_tracer()) tracer->flag_read(training_);
  const Module* model = outermost_running;
  if (*training_ && model != nullptr && !*model->training_ && &model->root() != &root()) {
    fail(
        "a {} is in training mode, inside a {} that is evaluating: eval() reaches only the modules "
        "that child() built. Build it so, or call its own eval()",
        class_name(*this), class_name(*model));
  }
  return *training_;
}

void Module::to(Device device) {
  convert([&](const Tensor& tensor) { return tensor.to(device); });
}

void Module::to(DType dtype) {
  if (!is_floating(dtype)) fail("Module::to: parameters cannot be {}", to_string(dtype));
  convert([&](const Tensor& tensor) {
    return is_floating(tensor.dtype()) ? tensor.to(dtype) : tensor;
  });
}

void Module::convert(const std::function<Tensor(const Tensor&)>& conversion) const {
  detail::refuse_while_tracing("Module::to", "move the module before the call");
  const NoGrad no_grad;
  for (const auto tensors : {&Module::parameters_, &Module::buffers_}) {
    for (const auto& [name, tensor] : collect(tensors)) {
      detail::TensorImpl converted = conversion(tensor).impl();
      converted.requires_grad = tensor.requires_grad();
      converted.grad = tensor.grad().defined() ? conversion(tensor.grad().clone()) : Tensor();
      converted.sparse_holders = tensor.impl().sparse_holders;
      tensor.clear_grad();
      tensor.impl() = std::move(converted);
    }
  }
}

Tensor Module::parameter(const std::string& name, const Tensor& value) {
  claim(name);
  parameters_.push_back({name, value.detach().clone().set_requires_grad()});
  return parameters_.back().tensor;
}

Tensor Module::buffer(const std::string& name, const Tensor& value) {
  claim(name);
  buffers_.push_back({name, value.detach().clone()});
  return buffers_.back().tensor;
}

Module& Module::child(const std::string& name, std::unique_ptr<Module> module) {
  claim(name);
  if (!module) fail("Module: the child '{}' is null", name);
  module->parent_ = this;
  module->name_ = name;
  return *children_.emplace_back(name, std::move(module)).second;
}

void Module::claim(const std::string& name) const {
  detail::refuse_while_tracing("building a module", "build it before the call");
  if (name.empty()) fail("Module: a parameter, buffer or child needs a name");
  const auto is_named = [&](const auto& entry) {
    const auto& [entry_name, value] = entry;
    return entry_name == name;
  };
  if (std::ranges::any_of(parameters_, is_named) || std::ranges::any_of(buffers_, is_named) ||
      std::ranges::any_of(children_, is_named)) {
    fail("Module: the name '{}' is used twice", name);
  }
}

Tensor Sequential::forward(const Tensor& x, const Membership& batch) {
  Tensor result = x;
  for (Module* layer : layers_) result = (*layer)(result, batch);
  return result;
}

Tensor Sequential::forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                           const Tensor& edge_attr, const Membership& batch) {
  Tensor result = x;
  for (Module* layer : layers_) result = (*layer)(result, graph, edge_weight, edge_attr, batch);
  return result;
}

}  // namespace edgefuse
