#include <algorithm>
#include <ranges>

#include <edgefuse/compile/analysis/materialise.h>
#include <edgefuse/compile/fuse/chains.h>
#include <edgefuse/compile/fuse/launches.h>
#include <edgefuse/compile/loop/interleave.h>
#include <edgefuse/compile/loop/neighbourhoods.h>
#include <edgefuse/compile/loop/plan_walks.h>
#include <edgefuse/compile/loop/presort.h>
#include <edgefuse/compile/loop/skip_dropped.h>
#include <edgefuse/compile/loop/verify.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {
namespace {

bool contains(const std::vector<Value>& values, Value value) {
  return std::ranges::find(values, value) != values.end();
}

Launch launch_of(const Dataflow& flow, const std::vector<bool>& materialised, Group& group) {
  Launch launch{.members = group.members, .counters = group.counters, .why_apart = group.why_apart};
  if (group.kernel) launch.body = std::move(group.kernel->body);
  launch.tile = std::move(group.tile);
  std::set<Value> ops;
  for (const Value member : group.members) {
    for (const Value op : expression_of(flow, materialised, member).ops) ops.insert(op);
  }
  launch.ops.assign(ops.begin(), ops.end());
  return launch;
}

std::vector<Value> reads_of(const Dataflow& flow, const Launch& launch) {
  if (launch.body) return launch.body->reads();
  if (launch.tile) return launch.tile->reads();
  std::vector<Value> reads;
  for (const Value input : flow[launch.members[0]].inputs) {
    reads.push_back(strip_reshapes(flow, input));
  }
  return reads;
}

// It goes backwards, so that dropping a store also drops those that only it needed.
void drop_unread_stores(const Dataflow& flow, std::vector<Launch>& launches,
                        const std::vector<int>& order) {
  std::set<Value> needed;
  for (const Value root : flow.roots()) needed.insert(strip_reshapes(flow, root));
  for (const int number : order | std::views::reverse) {
    Launch& launch = launches[number];
    const auto is_needed = [&](Value value) { return needed.contains(value); };
    std::ranges::copy_if(launch.members, std::back_inserter(launch.writes), is_needed);
    if (launch.writes.empty()) continue;
    if (launch.body) {
      std::erase_if(launch.body->stores,
                    [&](const loop::Store& store) { return !is_needed(store.buffer); });
    }
    if (launch.tile) launch.tile->keep_only({launch.writes.begin(), launch.writes.end()});
    launch.reads = reads_of(flow, launch);
    needed.insert(launch.reads.begin(), launch.reads.end());
    needed.insert(launch.counters.begin(), launch.counters.end());
  }
}

// If not, the threads that share a row's edges have no use for it, apart from the one that stores.
bool edges_depend_on(const loop::Body& body, Value buffer) {
  std::vector<bool> depends(body.instructions.size());
  const auto does = [&](loop::Id id) { return depends[id]; };
  for (loop::Id id = 0; id < std::ssize(depends); ++id) {
    depends[id] = body[id].buffer == buffer || std::ranges::any_of(body[id].operands(), does);
    if (depends[id] && (body.axes[id] & loop::kEdge) != 0) return true;
  }
  return std::ranges::any_of(
      body.stores, [&](const loop::Store& store) { return store.along && does(store.value); });
}

// Whether each element of `old` is read only by the thread that then overwrites it.
bool may_overwrite(const loop::Body& body, Value old, Value update) {
  const loop::Store& store = *std::ranges::find(body.stores, update, &loop::Store::buffer);
  const auto reads_it = [&](const loop::Instruction& load) { return load.buffer == old; };
  const auto reads_elsewhere = [&](const loop::Instruction& load) {
    return reads_it(load) && std::ranges::none_of(body.stores, [&](const loop::Store& part) {
             return part.buffer == update && part.index == load.index;
           });
  };
  if (std::ranges::none_of(body.instructions, reads_it)) return true;
  return !edges_depend_on(body, old) && std::ranges::none_of(body.instructions, reads_elsewhere) &&
         (store.wide || std::ranges::none_of(body.stores, &loop::Store::wide));
}

// Orders the update's kernel after every other reader of the old contents, if it can.
bool write_in_place(const Dataflow& flow, const Update& update, const std::vector<Launch>& launches,
                    std::vector<Group>& groups) {
  const Value value = strip_reshapes(flow, update.value);
  const auto writer = std::ranges::find_if(
      launches, [&](const Launch& launch) { return contains(launch.writes, value); });
  if (writer == launches.end() || !(writer->body || flow[value].is(prim::kPutRows))) return false;
  // put_rows touches no element but those that it replaces.
  const auto may_write_over = [&](Value old) {
    return writer->body
               ? may_overwrite(*writer->body, old, value)
               : std::ranges::count(writer->reads, old) == 1 && writer->reads.back() == old;
  };
  const auto number = static_cast<int>(writer - launches.begin());
  const Source* table = writer->body ? nullptr : flow.source_of(writer->reads.back());
  if (!writer->body && table != &flow.sources[update.source]) return false;
  std::set<int> readers;
  for (int i = 0; i < std::ssize(launches); ++i) {
    for (const Value read : launches[i].reads) {
      if (!flow[read].is(ir::kInput) || flow[read].attributes.source != update.source) continue;
      if (i == number ? !may_write_over(read) : runs_after(groups, i, number)) {
        return false;
      }
      if (i != number) readers.insert(i);
    }
  }
  groups[number].after.merge(readers);
  return true;
}

// If two updates read each other's old contents, only the first can be done in place. The other is
// copied, so it should be the smaller.
std::vector<Update> largest_updates_first(const Dataflow& flow) {
  std::vector<Update> updates = flow.updates;
  std::ranges::stable_sort(updates, std::greater{}, [&](const Update& update) {
    return flow[update.value].numel().fixed();
  });
  return updates;
}

// Gives a launch to each node that was added after grouping, just before its first reader.
void add_late_launches(const Dataflow& flow, Value first_added, Launches& launches,
                       const Target& target) {
  std::vector<bool> stored(flow.size(), true);
  for (Value value = first_added; value < flow.size(); ++value)
    stored[value] = !flow[value].is(prim::kReshape);
  std::vector<Launch> all;
  std::set<Value> added;
  for (Launch& reader : launches.in_order) {
    for (const Value value : reader.reads) {
      if (value < first_added || flow[value].is(ir::kInput) || !added.insert(value).second)
        continue;
      Launch& launch =
          all.emplace_back(Launch{.members = {value}, .writes = {value}, .ops = {value}});
      if (flow[value].kind() != Kind::Library) {
        launch.body = lower_in_best_space(flow, stored, launch.members, target).value().body;
        launch.body->schedule = default_schedule(*launch.body, target);
      }
      launch.reads = reads_of(flow, launch);
    }
    all.push_back(std::move(reader));
  }
  launches.stages = stages_of(flow);
  launches.in_order = std::move(all);
}

}  // namespace

Launches plan_launches(Dataflow& flow, const Target& target, int opt_level,
                       Assumptions& assumptions) {
  const std::vector<bool> materialised = choose_materialised(flow);
  std::vector<Group> groups = group_into_kernels(flow, materialised, target, opt_level);
  chain_into_tiles(flow, materialised, target, groups);
  std::vector<Launch> launches;
  launches.reserve(groups.size());
  for (Group& group : groups) launches.push_back(launch_of(flow, materialised, group));
  drop_unread_stores(flow, launches, order_of(groups));

  const Value first_added = flow.size();
  loop::Presorter presorter(flow, assumptions);
  loop::NeighbourhoodFinder neighbourhoods(flow, target);

  for (Launch& launch : launches) {
    if (!launch.body || launch.writes.empty()) continue;
    loop::verify(*launch.body, flow, "lower");
    presorter.apply_to(*launch.body);
    if (opt_level >= 3) neighbourhoods.apply_to(*launch.body);
    if (opt_level >= 2) skip_dropped_gathers(*launch.body);
    loop::verify(*launch.body, flow, "presort and skip_dropped_gathers");
    launch.body->schedule = default_schedule(*launch.body, target);
    launch.reads = launch.body->reads();
  }

  Launches plan{.fuses_horizontally = opt_level >= 3};
  for (const Update& update : largest_updates_first(flow)) {
    if (write_in_place(flow, update, launches, groups)) {
      plan.in_place[strip_reshapes(flow, update.value)] = update.source;
    }
  }
  for (const int number : order_of(groups)) {
    if (!launches[number].writes.empty()) plan.in_order.push_back(std::move(launches[number]));
  }
  // Only now, so that an update in place still comes after the copy of what it overwrites.
  loop::Interleaver interleaver(flow);
  for (Launch& launch : plan.in_order) {
    if (!target.gpu || opt_level < 3 || !launch.body || loop::is_small(*launch.body, target) ||
        !interleaver.apply_to(*launch.body))
      continue;
    loop::verify(*launch.body, flow, "interleave");
    launch.body->schedule = default_schedule(*launch.body, target);
    launch.reads = launch.body->reads();
  }
  add_late_launches(flow, first_added, plan, target);
  return plan;
}

void sort_by_stage(Launches& launches) {
  for (const Launch& launch : launches.in_order) {
    for (const Value member : launch.members) {
      if (launches.stages[member] != launches.stages[launch.members[0]])
        fail("internal error: a kernel spans two stages");
    }
  }
  std::ranges::stable_sort(launches.in_order, {}, [&](const Launch& launch) {
    return launches.stages[launch.members[0]];
  });
}

void plan_walks(Dataflow& flow, Launches& launches, const Target& target) {
  const Value first_added = flow.size();
  loop::WalkPlanner walks(flow);
  for (Launch& launch : launches.in_order) {
    if (!launch.body) continue;
    target.gpu ? walks.apply_to(*launch.body) : walks.measure(*launch.body);
    launch.reads = launch.body->reads();
  }
  add_late_launches(flow, first_added, launches, target);
}

}  // namespace edgefuse::detail
