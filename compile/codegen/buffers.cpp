#include <edgefuse/compile/codegen/buffers.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {

int Buffers::add(Buffer buffer) {
  program_.buffers.push_back(std::move(buffer));
  return static_cast<int>(program_.buffers.size()) - 1;
}

int Buffers::of_value(Value value) {
  value = strip_reshapes(flow_, value);
  const Node& node = flow_[value];
  if (node.is(ir::kInput)) return of_source(node.attributes.source, node.type);
  if (node.is(prim::kCount)) return of_count(node.attributes.length, launches_.stages[value]);
  if (const auto update = launches_.in_place.find(value); update != launches_.in_place.end())
    return of_source(update->second, node.type);
  if (!of_values_.contains(value)) of_values_[value] = add({node.type});
  return of_values_[value];
}

int Buffers::of_source(int source, const TensorType& type) {
  if (!of_sources_.contains(source))
    of_sources_[source] = add({type, Buffer::Place::Source, source});
  return of_sources_[source];
}

int Buffers::of_count(const Size& size, Stage stage) {
  if (const auto known = of_counts_.find(size.name()); known != of_counts_.end())
    return known->second;
  for (const Domain& domain : size.domains()) {
    if (!counted_domains_.contains(domain.number)) continue;
    // Such a domain is never multiplied by itself.
    const auto with_count = [&](int count) {
      return size.substituted([&](const Domain& other) {
        return other.number == domain.number ? Size(count) : Size(other);
      });
    };
    const Size rest = with_count(0), factor = with_count(1) - rest;
    int buffer = of_count(Size(domain), stage);
    if (factor != 1) buffer = combine(ScalarFn::Mul, buffer, of_count(factor, stage), stage);
    if (rest != 0) buffer = combine(ScalarFn::Add, buffer, of_count(rest, stage), stage);
    return of_counts_[size.name()] = buffer;
  }
  program_.counts.push_back(size);
  return of_counts_[size.name()] =
             add({count_type(), Buffer::Place::Count, std::ssize(program_.counts) - 1});
}

int Buffers::combine(ScalarFn function, int a, int b, Stage stage) {
  const TensorType type = count_type();
  const int result = add({type});
  add_call({&prim::pointwise(function), {}, {{a, type}, {b, type}}, {{result, type}}}, stage);
  return result;
}

Step::Counted Buffers::counted(const Size& domain, int source) {
  counted_domains_.insert(domain.domain()->number);
  const int buffer = of_counts_[domain.name()] =
      source >= 0 ? of_source(source, count_type()) : add({count_type()});
  return {domain.domain()->number, buffer};
}

Step& Buffers::add_call(LibraryCall call, Stage stage) {
  Step& step =
      program_.steps.emplace_back(Step{.name = std::string(call.op->name), .stage = stage});
  for (const LibraryCall::Operand& input : call.inputs) step.buffers.push_back(input.buffer);
  for (const LibraryCall::Operand& result : call.results) {
    if (result.buffer >= 0) step.writes.push_back(step.buffers.emplace_back(result.buffer));
  }
  step.calls.push_back(std::move(call));
  return step;
}

}  // namespace edgefuse::detail
