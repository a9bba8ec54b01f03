#include <algorithm>

#include <edgefuse/compile/loop/interleave.h>

namespace edgefuse::detail::loop {
namespace {

// With two tables, or with few edges for each of their rows, the copy would save little.
constexpr size_t kLeastTables = 3;
constexpr int64_t kLeastEdgesARow = 8;

bool gathers_a_number(const Body& body, const Dataflow& flow, Id id) {
  const Instruction& load = body[id];
  return load.code == Code::Load && (body.axes[id] & ~kGroup) == kEdge &&
         flow[load.buffer].type.dtype == DType::Float32 &&
         flow[load.buffer].width() == body.space.groups &&
         kLeastEdgesARow * flow[load.buffer].rows().expected() <= body.sweep->edges;
}

Value side_by_side(Dataflow& flow, std::vector<Value> tables) {
  const Node first = flow[tables.front()];
  TensorType type{{first.rows(), first.width(), 1}, first.type.dtype, first.type.device};
  for (Value& table : tables) {
    flow.nodes.push_back({&prim::kReshape, {table}, {.shape = type.shape}, type, first.origin});
    table = flow.size() - 1;
  }
  tables.resize(kInterleaved, Value(tables.back()));
  type.shape.back() = kInterleaved;
  flow.nodes.push_back({&prim::kConcat, tables, {.dim = 2}, type, first.origin});
  return flow.size() - 1;
}

}  // namespace

bool Interleaver::apply_to(Body& body) {
  if (!body.sweep) return false;
  const std::vector<bool> live = body.live();
  std::map<Index, std::vector<Id>> alike;
  for (Id id = 0; id < std::ssize(live); ++id) {
    if (!live[id] || !gathers_a_number(body, flow_, id)) continue;
    std::vector<Id>& loads = alike[body[id].index];
    if (loads.empty() || (loads.size() < kInterleaved &&
                          flow_[body[id].buffer].rows() == flow_[body[loads[0]].buffer].rows()))
      loads.push_back(id);
  }
  std::erase_if(alike, [](const auto& entry) { return entry.second.size() < kLeastTables; });

  for (const auto& [index, loads] : alike) {
    std::vector<Value> tables;
    for (const Id id : loads) tables.push_back(body[id].buffer);
    if (!copies_.contains(tables)) copies_[tables] = side_by_side(flow_, tables);
    const Value joined = copies_[tables];
    for (int64_t place = 0; place < std::ssize(loads); ++place) {
      Instruction& load = body.instructions[loads[place]];
      load.buffer = joined;
      load.index = index * kInterleaved + Index{{}, place};
      load.interleaved = true;
    }
    body.largest_index =
        std::max(body.largest_index, bound_of(flow_[joined].rows()) * flow_[joined].width());
  }
  return !alike.empty();
}

}  // namespace edgefuse::detail::loop
