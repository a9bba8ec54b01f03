#include <algorithm>

#include <edgefuse/compile/run/early_stages.h>

namespace edgefuse::detail {

EarlyStages::EarlyStages(const Program& program) : program_(program) {
  for (const Step& step : program.steps) {
    if (step.stage == Stage::Call) break;
    Reads& reads = reads_[static_cast<size_t>(step.stage)];
    ++reads_[1].end;
    if (step.stage == Stage::Graph) ++reads_[0].end;
    const auto note = [&](const Size& size) {
      for (const Domain& domain : size.domains()) reads.domains.insert(domain.number);
    };
    for (const int number : step.buffers) {
      const Buffer& buffer = program.buffers[number];
      if (buffer.place == Buffer::Place::Source)
        reads.sources.insert(static_cast<int>(buffer.where));
      note(buffer.place == Buffer::Place::Count ? program.counts[buffer.where]
                                                : buffer.type.shape.rows());
    }
    for (const Step::VaryingGrid& part : step.varying) note(part.rows);
    for (const LibraryCall& call : step.calls) note(call.attributes.segments);
  }
}

bool EarlyStages::Contents::is_alive() const {
  return !graphs.empty() && std::ranges::none_of(graphs, &std::weak_ptr<Storage>::expired);
}

EarlyStages::Contents EarlyStages::contents_for(const std::vector<Tensor>& sources,
                                                const Counts& counts,
                                                const MemoryPlan& plan) const {
  Contents contents{.graph_bytes = plan.graph_bytes};
  // A stage that raised an error must raise it again.
  Key key{static_cast<int64_t>(faults_thrown())};
  for (size_t stage = 0; stage < reads_.size(); ++stage) {
    for (const int source : reads_[stage].sources) {
      if (program_.sources[source].role == Source::Role::Constant) continue;
      const Key of_source = contents_key(sources[source]);
      if (of_source.empty()) return contents;
      key.insert(key.end(), of_source.begin(), of_source.end());
      if (stage > 0) continue;
      if (contents.graphs.empty()) contents.first_graph = sources[source].impl().storage->version;
      contents.graphs.push_back(sources[source].impl().storage);
    }
    for (const int domain : reads_[stage].domains)
      key.insert(key.end(), {counts[domain], plan.capacities[domain]});
    contents.keys[stage] = key;
  }
  return contents;
}

void EarlyStages::keep_a_copy(const CallMemory& memory) {
  if (held_.keys[0].empty() || !held_.is_alive()) return;
  const auto known = copies_.find(held_.first_graph);
  if (known != copies_.end() && known->second.of.keys[0] == held_.keys[0]) return;
  const auto block = Storage::allocate(held_.graph_bytes, program_.device);
  backend(program_.device)
      .copy(std::array{CopyArgs{block->data(), memory.arena()->data(), held_.graph_bytes}});
  copies_[held_.first_graph] = {held_, block};
}

// The more there are, the less often, so that a call's share of the work stays small.
void EarlyStages::drop_dead_copies() {
  if (calls_to_next_sweep_-- > 0) return;
  std::erase_if(copies_, [](const auto& entry) { return !entry.second.of.is_alive(); });
  calls_to_next_sweep_ = copies_.size() / 16;
}

size_t EarlyStages::begin(const std::vector<Tensor>& sources, const Counts& counts,
                          const MemoryPlan& plan, CallMemory& memory) {
  if (reads_[1].end == 0) {
    memory.make_room(plan);
    return 0;
  }
  drop_dead_copies();
  pending_ = contents_for(sources, counts, plan);
  const auto holds = [&](size_t stage) {
    return !pending_.keys[stage].empty() && pending_.keys[stage] == held_.keys[stage];
  };
  const bool grows = !memory.has_room(plan);
  if (grows || !holds(0)) keep_a_copy(memory);
  unchanged_ = grows || !holds(0) ? 0 : reads_[holds(1) ? 1 : 0].end;
  held_ = {};  // Until the call has gone through.
  memory.make_room(plan);
  if (unchanged_ > 0) return unchanged_;

  const auto copy = copies_.find(pending_.first_graph);
  if (copy == copies_.end() || copy->second.of.keys[0] != pending_.keys[0]) return 0;
  backend(program_.device)
      .copy(std::array{
          CopyArgs{memory.arena()->data(), copy->second.block->data(), plan.graph_bytes}});
  return reads_[0].end;
}

}  // namespace edgefuse::detail
