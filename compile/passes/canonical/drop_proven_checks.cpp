#include <edgefuse/compile/analysis/index_ranges.h>
#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/canonical/drop_proven_checks.h>

namespace edgefuse::detail {
namespace {

class Prover {
 public:
  explicit Prover(Builder& builder)
      : builder_(builder), flow_(builder.flow), range_(builder.flow) {}

  Value add(Node node) {
    const bool may_change =
        node.kind() == Kind::Pointwise && !is_floating(node.type.dtype) && !node.origin.unfused;
    const std::optional<Value> simpler = may_change ? simplified(node) : std::nullopt;
    return simpler ? *simpler : builder_.add(std::move(node));
  }

 private:
  bool is_always(Value value, bool truth) const {
    return flow_[value].is(prim::kFull) && (flow_[value].attributes.value != 0) == truth;
  }

  std::optional<Value> simplified(const Node& node) {
    const ScalarFn function = node.op->function;
    const Value a = node.inputs.front(), b = node.inputs.back();
    const auto as_it_is = [&](Value value) {
      return flow_[value].type == node.type ? std::optional(value) : std::nullopt;
    };
    if (function == ScalarFn::LessEqual && range_.is_the_size(a, 0) && range_(b))
      return builder_.full(node.type, 1);
    if (const auto range = range_(a); range && function == ScalarFn::Less) {
      if (range_.is_the_size(b, *range)) return builder_.full(node.type, 1);
      if (range_.is_the_size(b, 0)) return builder_.full(node.type, 0);
    }
    if (function == ScalarFn::And && is_always(a, true) && is_always(b, true))
      return builder_.full(node.type, 1);
    if (function == ScalarFn::Where && is_always(a, false)) return as_it_is(b);
    if (function == ScalarFn::Where && is_always(a, true)) {
      const Node& chosen = flow_[node.inputs[1]];
      return chosen.is(prim::kFull) ? builder_.full(node.type, chosen.attributes.value)
                                    : as_it_is(node.inputs[1]);
    }
    // There and back again.
    const bool loses_nothing = range_(a) || node.type.dtype == DType::Bool;
    if (function == ScalarFn::Cast && flow_[a].op == node.op && loses_nothing)
      return as_it_is(flow_[a].inputs[0]);
    return std::nullopt;
  }

  Builder& builder_;
  const Dataflow& flow_;
  IndexRanges range_;
};

}  // namespace

Dataflow drop_proven_checks(const Dataflow& flow) {
  std::optional<Prover> prover;
  Dataflow proven = rewrite(flow, [&](Builder& builder, Node node) {
    if (!prover) prover.emplace(builder);
    return prover->add(std::move(node));
  });
  // A check reads the least of the positions that fail.
  std::erase_if(proven.checks, [&](Value check) {
    const Node& least = proven[proven[check].inputs[0]];
    if (!least.is(prim::kReduce)) return false;
    const Node& failures = proven[least.inputs[0]];
    return failures.is(prim::kFull) && failures.attributes.value > INT32_MAX;
  });
  return without_dead_code(proven);
}

}  // namespace edgefuse::detail
