#include <set>

#include <edgefuse/compile/analysis/stages.h>
#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/own_outputs.h>

namespace edgefuse::detail {

Dataflow own_outputs(const Dataflow& flow) {
  Builder builder;
  builder.flow = flow;
  const TraceScope scope(&builder);
  std::set<Value> taken;
  // A stage that is skipped writes nothing, so what it could have computed is copied instead.
  Dataflow without_outputs = flow;
  without_outputs.results.clear();
  without_outputs.updates.clear();
  const std::vector<Stage> stages = stages_of(without_outputs);
  const auto own = [&](Value& output, bool must_be_fused) {
    const Value root = strip_reshapes(flow, output);
    if (flow[root].is(ir::kInput) || flow[root].is(prim::kCount) || stages[root] != Stage::Call ||
        (must_be_fused && flow[root].kind() == Kind::Library && !flow[root].is(prim::kPutRows)) ||
        !taken.insert(root).second) {
      output = builder.value_of(builder.handle(output).clone());
    }
  };
  for (Update& update : builder.flow.updates) own(update.value, true);
  for (Value& result : builder.flow.results) own(result, false);
  return builder.flow;
}

}  // namespace edgefuse::detail
