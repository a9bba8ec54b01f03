#include "fuzz/program.h"

#include <algorithm>

#include <fmt/ranges.h>

namespace edgefuse::fuzz {
namespace {

std::vector<bool> needed_steps(const Program& program) {
  std::vector<bool> needed(program.steps.size(), false);
  for (const Value output : program.outputs) needed[output] = true;
  for (Value value = std::ssize(program.steps) - 1; value >= 0; --value) {
    if (!needed[value]) continue;
    for (const Value operand : program.steps[value].operands) needed[operand] = true;
  }
  return needed;
}

std::vector<std::string> names_of(const std::vector<Value>& values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const Value value : values) names.push_back(fmt::format("v{}", value));
  return names;
}

std::string expression_of(const Step& step) {
  if (step.op == nullptr) {
    const char* kind = step.constant ? "constant" : "variable";
    return fmt::format("{}({});", step.sparse ? "sparse" : kind, to_string(step.type));
  }
  return fmt::format("{};  // {}", step.op->spelled(names_of(step.operands)), to_string(step.type));
}

}  // namespace

int64_t Program::op_count() const {
  return std::ranges::count_if(steps, [](const Step& step) { return step.op != nullptr; });
}

bool Program::uses(const Op* op) const { return std::ranges::count(steps, op, &Step::op) > 0; }

std::optional<Type> infer_type(const Program& program, const Step& step) {
  if (step.op == nullptr) return step.type;
  std::vector<Type> operands;
  operands.reserve(step.operands.size());
  for (const Value operand : step.operands) operands.push_back(program.steps[operand].type);
  return result_type(*step.op, operands, program.bipartite());
}

std::optional<Program> tidied(const Program& program) {
  const std::vector<bool> needed = needed_steps(program);
  std::vector<Value> moved_to(program.steps.size());
  Program result = program;
  result.steps.clear();
  for (Value value = 0; value < std::ssize(program.steps); ++value) {
    if (!needed[value]) continue;
    Step step = program.steps[value];
    for (Value& operand : step.operands) operand = moved_to[operand];
    const std::optional<Type> type = infer_type(result, step);
    if (!type) return std::nullopt;
    step.type = *type;
    moved_to[value] = std::ssize(result.steps);
    result.steps.push_back(step);
  }
  for (Value& output : result.outputs) output = moved_to[output];
  return result;
}

std::string to_string(const Program& program) {
  constexpr const char* kPassings[] = {"tensors closed over", "tensors as arguments",
                                       "Dynamic::On, rows as arguments"};
  std::string text = fmt::format("// {}, {}, {}\n", to_string(program.dtype),
                                 program.whole_step ? "whole step" : "forward then backward",
                                 kPassings[static_cast<int>(program.passing)]);
  for (const Topology& graph : program.graphs) text += fmt::format("// g: {}\n", to_string(graph));
  for (Value value = 0; value < std::ssize(program.steps); ++value) {
    text += fmt::format("auto v{} = {}\n", value, expression_of(program.steps[value]));
  }
  return text + fmt::format("return {{{}}};\n", fmt::join(names_of(program.outputs), ", "));
}

}  // namespace edgefuse::fuzz
