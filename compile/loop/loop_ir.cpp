#include <algorithm>

#include <edgefuse/compile/loop/loop_ir.h>

namespace edgefuse::detail::loop {

Index operator+(Index a, const Index& b) {
  for (const auto& [id, factor] : b.terms) a.terms[id] += factor;
  a.constant += b.constant;
  return a;
}

Index operator*(Index a, int64_t factor) {
  if (factor == 0) return {};
  for (auto& term : a.terms) term.second *= factor;
  a.constant *= factor;
  return a;
}

std::vector<Id> Instruction::operands() const {
  std::vector<Id> all = arguments;
  for (const auto& term : index.terms) all.push_back(term.first);
  return all;
}

std::vector<Id> Store::operands() const {
  std::vector<Id> all{value};
  for (const auto& term : index.terms) all.push_back(term.first);
  return all;
}

Axes Body::axes_of(const Index& index) const {
  Axes all = 0;
  for (const auto& term : index.terms) all |= axes[term.first];
  return all;
}

bool Body::is_wide_gather(Id id) const {
  return instructions[id].code == Code::Load && is_floating(instructions[id].dtype) &&
         (axes[id] & kEdge) != 0 && (axes[id] & kChannel) != 0;
}

int64_t Body::gathered_rows(Id id) const {
  int64_t rows = 1;
  for (const auto& term : instructions[id].index.terms) {
    if ((axes[term.first] & kEdge) != 0) rows = std::max(rows, instructions[term.first].likely());
  }
  return rows;
}

std::vector<Id> Body::inputs_of_step(Id id) const {
  const Id term = instructions[id].arguments[0];
  const bool sums_products = instructions[id].reducer == Reducer::Sum && calls(term, ScalarFn::Mul);
  return sums_products ? instructions[term].arguments : std::vector{term};
}

std::vector<bool> Body::live() const {
  std::vector<bool> used(instructions.size(), false);
  for (const Store& store : stores) {
    for (const Id operand : store.operands()) used[operand] = true;
  }
  for (auto id = static_cast<Id>(used.size()) - 1; id >= 0; --id) {
    if (!used[id]) continue;
    for (const Id operand : instructions[id].operands()) used[operand] = true;
  }
  return used;
}

bool Body::reduces_across_channels() const {
  const std::vector<bool> used = live();
  for (Id id = 0; id < std::ssize(used); ++id) {
    if (used[id] && instructions[id].code == Code::Reduce && reduced_axis(id) == kChannel)
      return true;
  }
  return false;
}

bool Body::groups_share_edges() const {
  const std::vector<bool> used = live();
  for (Id id = 0; id < std::ssize(used); ++id) {
    const Axes along = instructions[id].code == Code::Reduce ? reduced_axis(id) : 0;
    if (!used[id] || ((axes[id] | along) & kEdge) == 0) continue;
    if (along == kChannel || (axes[id] & (kGroup | kChannel)) == kGroup) return false;
  }
  return std::ranges::none_of(stores, [](const Store& store) { return store.along.has_value(); });
}

bool Body::groups_share_gathers() const {
  const std::vector<bool> used = live();
  Axes gathered = 0;
  for (Id id = 0; id < std::ssize(used); ++id) {
    if (used[id] && is_wide_gather(id)) gathered |= axes[id];
  }
  return space.groups > 1 && gathered != 0 && (gathered & kGroup) == 0;
}

std::vector<Value> Body::reads() const {
  std::vector<Value> buffers;
  if (sweep) buffers.push_back(sweep->plan >= 0 ? sweep->plan : sweep->row_pointers);
  const std::vector<bool> used = live();
  for (size_t id = 0; id < used.size(); ++id) {
    const Value buffer = instructions[id].buffer;
    if (used[id] && buffer >= 0 && std::ranges::find(buffers, buffer) == buffers.end()) {
      buffers.push_back(buffer);
    }
  }
  return buffers;
}

}  // namespace edgefuse::detail::loop
