#include <edgefuse/compile/assemble.h>
#include <edgefuse/compile/passes/attach_inverses.h>
#include <edgefuse/compile/passes/decompose.h>
#include <edgefuse/compile/passes/differentiate.h>
#include <edgefuse/compile/passes/own_outputs.h>
#include <edgefuse/compile/passes/simplify.h>
#include <edgefuse/compile/passes/split_backward.h>
#include <edgefuse/compile/passes/split_row_reductions.h>
#include <edgefuse/compile/pipeline.h>
#include <edgefuse/compile/plan_memory.h>

namespace edgefuse::detail {
namespace {

Dataflow after(std::string_view pass, Dataflow flow) {
  verify(flow, pass);
  return flow;
}

Dataflow optimise(Dataflow flow, Assumptions& assumptions) {
  flow = after("differentiate", differentiate(flow));
  flow = after("decompose", decompose(flow));
  flow = after("simplify", simplify(flow));
  return after("fold_constants", fold_constants(flow, assumptions));
}

std::shared_ptr<const Program> generate(Dataflow flow, Device device, Assumptions& assumptions) {
  const Target target = target_for(device);
  flow = after("split_row_reductions", split_row_reductions(flow, target));
  flow = after("attach_inverses", attach_inverses(flow));
  flow = after("own_outputs", own_outputs(flow));
  const Launches launches = plan_launches(flow, target, assumptions);
  Program program = assemble(flow, launches, device, target);
  plan_memory(program);
  return std::make_shared<const Program>(std::move(program));
}

}  // namespace

Programs compile_trace(const Trace& trace, Assumptions& assumptions) {
  const Dataflow flow = optimise(after("trace", trace.flow), assumptions);
  const size_t gradients = trace.differentiable_sources.size();
  if (gradients == 0) return {generate(flow, trace.device, assumptions), nullptr};
  const auto [forward, backward] = split_backward(flow, gradients);
  return {generate(after("split_backward", forward), trace.device, assumptions),
          generate(after("split_backward", backward), trace.device, assumptions)};
}

}  // namespace edgefuse::detail
