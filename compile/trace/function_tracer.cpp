#include <algorithm>
#include <ranges>
#include <utility>

#include <edgefuse/compile/passes/rows/put_rows_first.h>
#include <edgefuse/compile/trace/function_tracer.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {
namespace {

using Role = Source::Role;

bool same_elements(const Tensor& a, const Tensor& b) {
  const TensorImpl &x = a.impl(), &y = b.impl();
  return x.storage == y.storage && x.offset == y.offset && x.type == y.type &&
         x.strides == y.strides;
}

bool mentions(const std::vector<FlagValue>& flags, const std::shared_ptr<bool>& flag) {
  return std::ranges::find(flags, flag, &FlagValue::flag) != flags.end();
}

}  // namespace

FunctionTracer::FunctionTracer(const CompileOptions& options, Restrictions& restrictions)
    : options_(options), domains_(builder_, restrictions) {
  builder_.origin.unfused = options.opt_level == 0;
}

Trace FunctionTracer::run(const Body& body, const std::vector<Argument>& arguments,
                          const std::vector<Variation>& variations) {
  const TraceScope scope(this);
  const std::vector<Argument> placeholders = placeholders_.for_arguments(arguments, variations);
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto* handle = std::get_if<Tensor>(&placeholders[i]);
    if (handle == nullptr || !handle->defined()) continue;
    const auto& outside = std::get<Tensor>(arguments[i]);
    leaves_.push_back({*handle, outside, flow_[handle->impl().node].attributes.source});
    if (outside.requires_grad()) handle->set_requires_grad();
  }
  return finish(body(placeholders));
}

FunctionTracer::~FunctionTracer() {
  for (const auto& [flag, before] : trace_.flags_written) *flag = before;
}

Trace FunctionTracer::finish(const std::vector<Tensor>& returned) {
  for (const std::string& name : options_.unfused) {
    if (!unfused_seen_.contains(name)) {
      fail("unfused: the function calls no submodule '{}'; names are as in named_parameters()",
           name);
    }
  }
  for (const Tensor& tensor : returned) {
    if (!tensor.defined()) fail("a compiled function cannot return an undefined tensor");
    note_device(tensor.device());
    flow_.results.push_back(value_of(tensor));
  }
  trace_.returned = static_cast<int>(returned.size());
  finish_gradient_effects();
  keep_differentiable(returned);
  if (!flow_.feeds.empty() && !trace_.backward_passes.empty()) {
    fail(
        "a compiled function that calls {} cannot be differentiated from outside: call "
        "backward() inside it, or use NoGrad",
        flow_.feeds.front().feed->name);
  }
  finish_updates();
  for (FlagValue& written : trace_.flags_written) written.value = *written.flag;
  trace_.signature = placeholders_.signature();
  trace_.fixed_counts = placeholders_.fixed_counts();
  for (const Tensor& tensor : returned) trace_.returned_shapes.push_back(dims_of(tensor));
  trace_.flow = without_dead_code(flow_);
  auto stored = put_rows_first(trace_.flow, [&](const Size& size, const Node& node) {
    domains_.fix(size, op_name(node) + " cannot work on them in that dimension",
                 node.origin.module);
  });
  if (stored) trace_.as_written = std::exchange(trace_.flow, std::move(*stored));
  return std::exchange(trace_, {});
}

Tensor FunctionTracer::record(const Call& call, const TensorType& result) {
  note_device(result.device);
  for (const Tensor& input : call.in) {
    if (call.op.opaque && dims_of(input).varies())
      domains_.fix(dims_of(input).numel(),
                   fmt::format("the opaque op {} is given those rows", call.op.name),
                   builder_.origin.module);
  }
  const bool differentiable =
      grad_enabled() && call.op.gradient != nullptr && is_floating(result.dtype);
  Node node{&call.op, {}, call.attributes, result};
  bool requires_grad = false;
  for (const Tensor& input : call.in) {
    Value value = value_of(input);
    if (input.requires_grad() && !differentiable && &call.op != &prim::kDetach) {
      value = builder_.add({&prim::kDetach, {value}, {}, type_of(input)});
    }
    requires_grad = requires_grad || (differentiable && input.requires_grad());
    node.inputs.push_back(value);
  }
  if (call.op.kind == Kind::Random) {
    node.inputs = {random_counter(result.device)};
    node.attributes.counter = trace_.draws++;
  }
  Tensor handle = builder_.handle(builder_.add(std::move(node)));
  handle.impl().requires_grad = requires_grad;
  if (&call.op == &prim::kCheck) flow_.checks.push_back(handle.impl().node);
  return handle;
}

Value FunctionTracer::random_counter(Device device) {
  if (random_counter_ < 0)
    random_counter_ = builder_.add_source({Role::RandomCounter}, {{}, DType::Int64, device});
  return random_counter_;
}

Value FunctionTracer::value_of(const Tensor& tensor) {
  if (builder_.made(tensor)) {
    if (superseded_.contains(strip_views(flow_, tensor.impl().node))) {
      fail(
          "a compiled function cannot use a view taken before its tensor was overwritten: take "
          "the view again, or clone() it to keep the old values");
    }
    return tensor.impl().node;
  }
  if (!tensor.impl().storage || tensor.impl().storage->read_only) return builder_.value_of(tensor);
  const Value contents = latest(closure_input(tensor));
  return tensor.requires_grad() ? variable_of(leaf_for(tensor), contents) : contents;
}

Value FunctionTracer::closure_input(const Tensor& tensor) {
  address(tensor);  // Rejects a tensor of another trace.
  if (std::ranges::none_of(trace_.closures, [&](const Closure& known) {
        return same_handle(known.tensor, tensor);
      })) {
    trace_.closures.push_back({tensor, alias(tensor), tensor.requires_grad()});
  }
  for (const Value input : closure_inputs_) {
    if (same_elements(flow_.source_of(input)->tensor, tensor)) return input;
  }
  return closure_inputs_.emplace_back(
      builder_.add_source({.role = Role::Closure, .tensor = alias(tensor)}, type_of(tensor)));
}

Value FunctionTracer::latest(Value value) const {
  const auto found = overwritten_.find(value);
  return found == overwritten_.end() ? value : found->second;
}

Tensor FunctionTracer::selection(const Tensor& mask, const std::function<Tensor()>& select) {
  const Value marks = value_of(mask);
  for (const auto& [known, rows] : selections_) {
    if (are_computed_alike(flow_, known, marks)) return builder_.handle(rows);
  }
  return builder_.handle(selections_[marks] = value_of(select()));
}

void FunctionTracer::assign(const Tensor& target, const Tensor& value) {
  const Value contents = value.clone().impl().node;  // A node of its own, to be superseded alone.
  if (!builder_.made(target)) {
    const Value input = closure_input(target);
    superseded_.insert(latest(input));
    if (target.requires_grad()) {
      for (const Value variable : leaf_for(target).variables) superseded_.insert(variable);
    }
    overwritten_[input] = contents;
    return;
  }
  // What a reshape was taken from is superseded with it, so that a later use of that is an error.
  const Value old = strip_reshapes(flow_, target.impl().node);
  const Source* source = flow_.source_of(old);
  if (is_view(flow_[old].kind()) || (source != nullptr && old != target.impl().node) ||
      target.requires_grad() || (source != nullptr && source->role == Role::Passed)) {
    fail(
        "assign: a compiled function cannot write to an argument, a view, or a tensor with a "
        "history. Return the new value, or write a whole tensor that the function closes over");
  }
  superseded_.insert(old);
  target.impl().node = contents;
  for (Leaf& leaf : leaves_) {
    if (leaf.grad.defined() && same_handle(leaf.grad, target)) leaf.grad_changed = true;
  }
}

void FunctionTracer::finish_updates() {
  for (const auto& [input, contents] : overwritten_) {
    const Tensor& written = flow_.source_of(input)->tensor;
    const auto shares_its_memory = [&, written_input = input](Value other) {
      return other != written_input &&
             flow_.source_of(other)->tensor.impl().storage == written.impl().storage;
    };
    if (!is_contiguous(written) || written.impl().offset != 0 ||
        std::ranges::any_of(closure_inputs_, shares_its_memory)) {
      fail(
          "assign: a compiled function can write only a whole tensor, and close over no other "
          "view of it; this one is {}",
          to_string(type_of(written)));
    }
    flow_.updates.push_back({flow_[input].attributes.source, contents});
  }
  if (random_counter_ >= 0) {
    const Tensor advanced = builder_.handle(random_counter_) + trace_.draws;
    flow_.updates.push_back({flow_[random_counter_].attributes.source, advanced.impl().node});
  }
}

void FunctionTracer::note_device(Device device) {
  if (device_known_ && device != trace_.device) {
    fail("a compiled function runs on one device, and this one uses both {} and {}",
         to_string(trace_.device), to_string(device));
  }
  trace_.device = device;
  device_known_ = true;
}

void FunctionTracer::flag_read(const std::shared_ptr<bool>& flag) {
  if (mentions(trace_.flags_written, flag) || mentions(trace_.flags_read, flag)) return;
  trace_.flags_read.push_back({flag, *flag});
}

void FunctionTracer::flag_written(const std::shared_ptr<bool>& flag) {
  if (!mentions(trace_.flags_written, flag)) trace_.flags_written.push_back({flag, *flag});
}

std::string FunctionTracer::enter_module(const std::string& name) {
  builder_.origin.unfused = options_.opt_level == 0;
  for (const std::string& unfused : options_.unfused) {
    if (name != unfused && !name.starts_with(unfused + '.')) continue;
    builder_.origin.unfused = true;
    unfused_seen_.insert(unfused);
  }
  return std::exchange(builder_.origin.module, name);
}

void FunctionTracer::read(const Size& size) {
  domains_.fix(size,
               "the function reads it as a number, through shape(), size(), numel(), slice() or a "
               "graph's counts",
               builder_.origin.module);
}

void FunctionTracer::explain_domains_in(const Error& error) const {
  for (const RowDomain& domain : flow_.domains | std::views::reverse) {
    if (domain.size.now() ||
        std::string_view(error.what()).find(domain.size.name()) == std::string_view::npos)
      continue;
    fail(
        "{}. Here {} stands for a count that varies from batch to batch, which no fixed size can "
        "match",
        error.what(), domain.size.name());
  }
}

bool FunctionTracer::derives_outside(const Graph& graph) const {
  return domains_.derives_outside() && placeholders_.made(graph);
}

Edges FunctionTracer::derive(const Graph& graph, const std::string& key,
                             const Derivation& derivation) {
  return placeholders_.for_derived(graph, key, derivation);
}

std::vector<Tensor> FunctionTracer::feed(const std::shared_ptr<const Feed>& feed,
                                         const Inputs& inputs, bool draws) {
  if (options_.backend == CompileBackend::Replay)
    fail("the replay back end cannot run {}: use eager mode", feed->name);
  TracedFeed fed{feed};
  for (const Tensor& input : inputs) {
    note_device(input.device());
    const Node& node = flow_[value_of(input)];
    if (!node.is(ir::kInput) || flow_.sources[node.attributes.source].role == Role::Fed) {
      fail(
          "in a compiled function, {} takes only an argument or a tensor that it closes over, and "
          "not one that it computes",
          feed->name);
    }
    fed.inputs.emplace_back(node.attributes.source, node.type);
  }
  if (draws) {
    fed.counter = flow_[random_counter(trace_.device)].attributes.source;
    fed.ordinal = trace_.draws++;
  }
  return placeholders_.for_feed(std::move(fed));
}

}  // namespace edgefuse::detail
