#include <edgefuse/compile/passes/stored_results.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {
namespace {

// The probability, if the node is dropout, on all rows or on those left by pruning.
std::optional<double> dropout_rate(const Dataflow& flow, const Node& node) {
  if (!node.is(prim::pointwise(ScalarFn::Mul))) return std::nullopt;
  const Node* factor = &flow[node.inputs[1]];
  if (factor->is(prim::kGather)) factor = &flow[factor->inputs[0]];
  return factor->is(prim::kDropoutFactor) ? std::optional(factor->attributes.probability)
                                          : std::nullopt;
}

// Whether its gradient reads only whether the input is positive, which the result tells too.
bool keeps_the_sign(const Dataflow& flow, const Node& node) {
  const Node& other = flow[node.inputs.back()];
  if (!other.is(prim::kFull)) return false;
  return (node.op->function == ScalarFn::Maximum && other.attributes.value == 0) ||
         (node.op->function == ScalarFn::LeakyRelu && other.attributes.value >= 0);
}

bool reads_its_result(ScalarFn function) {
  return function == ScalarFn::Elu || function == ScalarFn::Tanh || function == ScalarFn::Sigmoid;
}

}  // namespace

StoredResults::Use StoredResults::use_of(Value value) const {
  return uses_.contains(value) ? uses_.at(value) : Use{};
}

void StoredResults::note_use(Value value, Value user, bool first) {
  Use& use = uses_[value];
  use.only_user = first ? std::optional(user) : std::nullopt;
  use.stored =
      use.stored || builder_.flow[user].is(prim::kMatmul) || builder_.flow[user].is(prim::kGather);
}

void StoredResults::substitute(Value value, Inputs& inputs, Tensor& out) const {
  const Dataflow& flow = builder_.flow;
  if (flow[value].kind() != Kind::Pointwise || flow[value].origin.unfused) return;
  const Use use = use_of(value);
  const std::optional<double> rate =
      use.only_user ? dropout_rate(flow, flow[*use.only_user]) : std::nullopt;
  const Value result = rate && use.only_user ? *use.only_user : value;
  if (!use_of(result).stored || flow[result].type != type_of(inputs[0])) return;
  if (keeps_the_sign(flow, flow[value])) {
    inputs[0] = builder_.handle(result);
  } else if (rate && reads_its_result(flow[value].op->function)) {
    out = builder_.handle(result) * (1 - *rate);
  }
}

}  // namespace edgefuse::detail
