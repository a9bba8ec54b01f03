#include <algorithm>
#include <ranges>
#include <set>

#include <edgefuse/compile/loop/nest.h>

namespace edgefuse::detail::loop {
namespace {

class Nester {
 public:
  explicit Nester(const Body& body) : body_(body) {}

  Block run() {
    Scope top;
    // A row's few numbers are asked for early, and arrive during its sweeps.
    const std::vector<bool> live = body_.live();
    for (Id id = 0; body_.sweep && id < std::ssize(live); ++id) {
      if (live[id] && body_[id].code == Code::Load && (body_.axes[id] & ~(kRow | kGroup)) == 0)
        place(id, top);
    }
    Block on_edges;
    Block last;
    for (int store = 0; store < std::ssize(body_.stores); ++store) {
      (body_.stores[store].along ? on_edges : last).push_back({Statement::Kind::Store, store, {}});
    }
    for (const Block& totals : sweeps(on_edges)) add_loop(totals, top);
    for (const Statement& store : last) place(body_.stores[store.id].value, top);
    top.block.insert(top.block.end(), last.begin(), last.end());
    return std::move(top.block);
  }

 private:
  struct Scope {
    Scope* outer = nullptr;
    Axes axis = 0;
    Block block;
    std::set<Id> placed;
  };

  // What each sweep is for. A reduction goes in the first after all those that it depends on.
  std::vector<Block> sweeps(const Block& stores) const {
    const std::vector<bool> live = body_.live();
    std::vector<Block> all;
    if (!stores.empty()) all.push_back(stores);
    for (Id id = 0; id < std::ssize(live); ++id) {
      if (!live[id] || body_[id].code != Code::Reduce || body_.reduced_axis(id) != kEdge) continue;
      all.resize(std::max<size_t>(all.size(), body_.sweeps[id]));
      all[body_.sweeps[id] - 1].push_back({Statement::Kind::Accumulate, id, {}});
    }
    return all;
  }

  void place(Id id, Scope& from) {
    const Instruction& instruction = body_[id];
    if (instruction.code == Code::Axis || instruction.code == Code::Constant) return;
    Scope* scope = &from;
    while (scope->outer != nullptr && (body_.axes[id] & scope->axis) == 0) scope = scope->outer;
    if (scope->placed.contains(id)) return;
    const bool reduces = instruction.code == Code::Reduce;
    if (reduces && body_.reduced_axis(id) != kChannel) {
      add_loop({{Statement::Kind::Accumulate, id, {}}}, *scope);
      return;
    }
    const Statement statement{
        reduces ? Statement::Kind::Accumulate : Statement::Kind::Compute, id, {}};
    for (const Id operand : operands_of(body_, statement)) place(operand, *scope);
    scope->block.push_back(statement);
    scope->placed.insert(id);
  }

  void add_loop(const Block& purposes, Scope& outer) {
    const Statement& first = purposes.front();
    const Id axis = first.kind == Statement::Kind::Store ? body_.stores[first.id].along.value_or(-1)
                                                         : body_[first.id].arguments[1];
    Scope inner{.outer = &outer, .axis = body_[axis].axis};
    for (const Statement& purpose : purposes) {
      for (const Id input : operands_of(body_, purpose)) place(input, inner);
    }
    for (const Statement& purpose : purposes) {
      inner.block.push_back(purpose);
      if (purpose.kind == Statement::Kind::Accumulate) outer.placed.insert(purpose.id);
    }
    outer.block.push_back({Statement::Kind::Loop, axis, std::move(inner.block)});
  }

  const Body& body_;
};

}  // namespace

Block nest(const Body& body) { return Nester(body).run(); }

std::set<Id> with_operands(const Body& body, std::span<const Statement> statements,
                           std::set<Id> wanted) {
  for (const Statement& statement : statements | std::views::reverse) {
    if (!statement.computes_one_of(wanted)) continue;
    for (const Id operand : body[statement.id].operands()) wanted.insert(operand);
  }
  return wanted;
}

std::vector<Id> operands_of(const Body& body, const Statement& statement) {
  if (statement.kind == Statement::Kind::Store) return body.stores[statement.id].operands();
  if (statement.kind == Statement::Kind::Accumulate) return body.inputs_of_step(statement.id);
  if (statement.kind == Statement::Kind::Compute) return body[statement.id].operands();
  std::vector<Id> all;
  for (const Statement& inner : statement.body) {
    for (const Id operand : operands_of(body, inner)) all.push_back(operand);
  }
  return all;
}

}  // namespace edgefuse::detail::loop
