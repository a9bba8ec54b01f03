#include <algorithm>

#include <edgefuse/compile/loop/skip_dropped.h>

namespace edgefuse::detail::loop {
namespace {

bool calls(const Body& body, Id id, std::initializer_list<ScalarFn> functions) {
  return std::ranges::any_of(functions,
                             [&](ScalarFn function) { return body.calls(id, function); });
}

// For each instruction, whether it is 0 wherever `factor` is.
std::vector<bool> zero_with(const Body& body, Id factor) {
  using enum ScalarFn;
  std::vector<bool> zero(body.instructions.size(), false);
  zero[factor] = true;
  const auto is_zero = [&](Id id) { return zero[id]; };
  for (Id id = factor + 1; id < std::ssize(zero); ++id) {
    const std::vector<Id>& arguments = body[id].arguments;
    if (calls(body, id, {Mul, Neg})) zero[id] = std::ranges::any_of(arguments, is_zero);
    if (calls(body, id, {Add, Sub})) zero[id] = std::ranges::all_of(arguments, is_zero);
  }
  return zero;
}

// Whether it gives a finite number for any finite operands.
bool is_tame(const Body& body, Id id) {
  using enum ScalarFn;
  return calls(body, id, {Add, Sub, Mul, Neg, Maximum, LeakyRelu, Elu, Tanh, Sigmoid}) ||
         (body[id].code == Code::Reduce && body.reduced_axis(id) != kEdge);
}

// For each instruction, whether its value matters where `factor` is 0.
std::vector<bool> needed_without(const Body& body, Id factor, const std::vector<bool>& live) {
  const std::vector<bool> zero = zero_with(body, factor);
  std::vector<bool> needed(live.size(), false);
  for (const Store& store : body.stores) needed[store.value] = true;
  for (auto id = static_cast<Id>(live.size()) - 1; id >= 0; --id) {
    if (!live[id] || (is_tame(body, id) && (zero[id] || !needed[id]))) continue;
    for (const Id operand : body[id].operands()) needed[operand] = true;
  }
  return needed;
}

// Where a condition on the edge selects a load that nothing else uses.
void skip_unselected(Body& body, const std::vector<bool>& live) {
  std::vector<int> uses(live.size(), 0);
  for (const Store& store : body.stores) ++uses[store.value];
  for (Id id = 0; id < std::ssize(live); ++id) {
    for (const Id operand : body[id].operands()) uses[operand] += live[id] ? 1 : 0;
  }
  for (Id id = 0; id < std::ssize(live); ++id) {
    if (!live[id] || !body.calls(id, ScalarFn::Where)) continue;
    const Id condition = body[id].arguments[0], load = body[id].arguments[1];
    if (body.axes[condition] == kEdge && body[condition].code == Code::Load &&
        body.is_wide_gather(load) && uses[load] == 1)
      body.instructions[load].arguments = {condition};
  }
}

}  // namespace

std::optional<Id> common_dropout_factor(const Body& body, const std::vector<Id>& sums) {
  for (const Instruction& load : body.instructions) {
    if (load.code != Code::Load || load.arguments.empty() ||
        body[load.arguments[0]].code != Code::Dropout ||
        (body.axes[load.arguments[0]] & kGroup) != 0)
      continue;
    const std::vector<bool> zero = zero_with(body, load.arguments[0]);
    const auto gains_nothing = [&](Id sum) {
      return body[sum].reducer == Reducer::Sum && zero[body[sum].arguments[0]];
    };
    if (std::ranges::all_of(sums, gains_nothing)) return load.arguments[0];
  }
  return std::nullopt;
}

void skip_dropped_gathers(Body& body) {
  const std::vector<bool> live = body.live();
  skip_unselected(body, live);
  for (Id factor = 0; factor < std::ssize(live); ++factor) {
    const bool one_an_edge = (body.axes[factor] & ~(kRow | kGroup)) == kEdge;
    if (!live[factor] || body[factor].code != Code::Dropout || !one_an_edge) continue;
    const std::vector<bool> needed = needed_without(body, factor, live);
    for (Id id = 0; id < std::ssize(live); ++id) {
      if (live[id] && !needed[id] && body.is_wide_gather(id))
        body.instructions[id].arguments = {factor};
    }
  }
}

}  // namespace edgefuse::detail::loop
