#include <map>

#include <fmt/ranges.h>

#include <edgefuse/compile/inspect/print.h>

namespace edgefuse::detail {
namespace {

std::string source_text(const Dataflow& flow, int number) {
  constexpr const char* kRoles[] = {"argument",
                                    "closed over",
                                    "constant",
                                    "gradient",
                                    "graph sources",
                                    "graph targets",
                                    "derived edge values",
                                    "fed",
                                    "random counter",
                                    "saved by forward",
                                    "gradient by a result"};
  static_assert(std::size(kRoles) == static_cast<size_t>(Source::Role::Seed) + 1);
  return fmt::format("source {}: {}", number,
                     kRoles[static_cast<size_t>(flow.sources[number].role)]);
}

// What the type does not already show.
std::string attribute_text(const Dataflow& flow, const Node& node) {
  const Attributes& a = node.attributes;
  if (node.is(ir::kInput)) return source_text(flow, a.source);
  if (node.is(prim::kFull)) return fmt::format("{}", a.value);
  if (node.is(prim::kDropoutFactor)) return fmt::format("p {}, draw {}", a.probability, a.counter);
  if (node.is(prim::kUniform)) return fmt::format("draw {}", a.counter);
  if (node.is(prim::kReduce) || node.is(prim::kConcat)) return fmt::format("dim {}", a.dim);
  if (node.is(prim::kTranspose)) return fmt::format("dims {} and {}", a.dim, a.other_dim);
  if (node.is(prim::kSlice)) return fmt::format("dim {} from {}", a.dim, a.begin.name());
  if (node.is(prim::kScan) || node.is(prim::kSort))
    return fmt::format("dim {}{}", a.dim, a.reverses ? ", reversed" : "");
  if (node.is(prim::kSearch)) return a.right ? "right" : "left";
  if (node.is(prim::kCount)) return a.length.name();
  if (node.is(prim::kOtherResult)) return std::to_string(a.result);
  if (node.is(prim::kEditLoops))
    return fmt::format("{}{}", a.drops_loops ? "drop" : "keep", a.adds_loops ? " and add" : "");
  if (node.is(prim::kNeighbors)) return fmt::format("within {}", a.radius);
  if (node.is(prim::kMatmul))
    return fmt::format("a{} b{}", a.transpose_a ? "'" : "", a.transpose_b ? "'" : "");
  return node.is(ir::kPick) ? std::to_string(a.gradient) : "";
}

// Names come from users, and must stay text.
std::string quoted(const std::vector<std::string>& lines) {
  std::string text = "\"";
  for (const std::string& line : lines) {
    for (const char letter : line) {
      if (letter == '"' || letter == '\\') text += '\\';
      text += letter == '&' ? std::string("&amp;") : std::string(1, letter == '\n' ? ' ' : letter);
    }
    if (!line.empty()) text += "\\n";
  }
  return text + '"';
}

constexpr std::string_view kDotHeader = "digraph {\n  node [shape=box, fontname=monospace];\n";

}  // namespace

std::string type_text(const TensorType& type) {
  std::vector<std::string> sizes;
  sizes.reserve(type.shape.size());
  for (const Size& size : type.shape) sizes.push_back(size.name());
  return fmt::format("{}[{}]", to_string(type.dtype), fmt::join(sizes, ", "));
}

std::string origin_text(const Origin& origin) {
  return (origin.module.empty() ? "top level" : origin.module) +
         (origin.backward ? " (backward)" : "");
}

std::string to_text(const Dataflow& flow) {
  std::string text;
  for (Value value = 0; value < flow.size(); ++value) {
    const Node& node = flow[value];
    std::vector<std::string> operands;
    operands.reserve(node.inputs.size() + 1);
    for (const Value input : node.inputs) operands.push_back(fmt::format("%{}", input));
    if (const std::string rest = attribute_text(flow, node); !rest.empty())
      operands.push_back(rest);
    const std::string line = fmt::format("%{}: {} = {}({})", value, type_text(node.type),
                                         op_name(node), fmt::join(operands, ", "));
    text += node.computes() ? fmt::format("{:<72} # {}\n", line, origin_text(node.origin))
                            : line + '\n';
  }
  for (const Value result : flow.results) text += fmt::format("return %{}\n", result);
  for (const Update& update : flow.updates)
    text += fmt::format("write %{} to source {}\n", update.value, update.source);
  for (const Value check : flow.checks) text += fmt::format("check %{}\n", check);
  return text;
}

std::string to_dot(const Dataflow& flow) {
  std::string text(kDotHeader);
  for (Value value = 0; value < flow.size(); ++value) {
    const Node& node = flow[value];
    if (is_view(node.kind()) || node.is_a_formula()) continue;
    const std::string where =
        node.computes() ? origin_text(node.origin) : attribute_text(flow, node);
    text += fmt::format("  v{} [label={}{}];\n", value,
                        quoted({op_name(node), type_text(node.type), where}),
                        node.computes() ? "" : ", shape=plain");
    for (const Value input : node.inputs) {
      const Value root = strip_views(flow, input);
      if (!flow[root].is_a_formula()) text += fmt::format("  v{} -> v{};\n", root, value);
    }
  }
  return text + "}\n";
}

std::string to_dot(const Program& program) {
  std::string text(kDotHeader);
  std::map<int, size_t> writer;
  for (size_t number = 0; number < program.steps.size(); ++number) {
    const Step& step = program.steps[number];
    std::vector<std::string> label = step.modules;
    label.insert(label.begin(), fmt::format("{}. {}", number + 1, step.name));
    text += fmt::format("  k{} [label={}{}];\n", number, quoted(label),
                        step.kernel ? ", style=filled" : "");
    for (const int buffer : step.buffers) {
      if (!writer.contains(buffer)) continue;
      text += fmt::format("  k{} -> k{} [label={}];\n", writer[buffer], number,
                          quoted({type_text(program.buffers[buffer].type)}));
    }
    for (const int buffer : step.writes) writer[buffer] = number;
  }
  return text + "}\n";
}

}  // namespace edgefuse::detail
