#include <set>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/own_outputs.h>

namespace edgefuse::detail {

Dataflow own_outputs(const Dataflow& flow) {
  Builder builder;
  builder.flow = flow;
  const TraceScope scope(&builder);
  std::set<Value> taken;
  const auto own = [&](Value& output, bool must_be_fused) {
    const Value root = strip_reshapes(flow, output);
    if (flow[root].is(ir::kInput) || (must_be_fused && flow[root].kind() == Kind::Library) ||
        !taken.insert(root).second) {
      output = builder.value_of(builder.handle(output).clone());
    }
  };
  for (Update& update : builder.flow.updates) own(update.value, true);
  for (Value& result : builder.flow.results) own(result, false);
  return builder.flow;
}

}  // namespace edgefuse::detail
