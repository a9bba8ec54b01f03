#include <algorithm>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/datasets/transforms.h>
#include <edgefuse/sampling/link_negatives.h>
#include <edgefuse/sampling/pair_set.h>

namespace edgefuse::detail {
namespace {

uint64_t batch_number(size_t split, uint64_t round = 0) { return 2 * (split + 3 * round); }

Tensor unseen_pairs(const NegativeSampler& sampler, int64_t count, size_t split, PairSet& seen) {
  constexpr int64_t kFewestDraws = 256;
  std::vector<int64_t> ends(2 * count);
  for (int64_t found = 0, round = 0; found < count; ++round) {
    const int64_t draws = std::max(count - found, kFewestDraws);
    const auto drawn = sampler.sample(draws, batch_number(split, round)).to_vector<int64_t>();
    for (int64_t i = 0; i < draws && found < count; ++i) {
      if (!seen.insert(pair_key(drawn[i], drawn[draws + i]))) continue;
      ends[found] = drawn[i];
      ends[count + found++] = drawn[draws + i];
    }
  }
  return tensor(ends, {2, count});
}

Tensor held_out(const Dataset& task, int label) {
  return cat({pairs_labelled(task, task.val, label), pairs_labelled(task, task.test, label)}, 1);
}

Graph with_held_out_links(const Dataset& task) {
  return {cat({task.graph.edge_index(), held_out(task, 1)}, 1), task.graph.num_nodes()};
}

}  // namespace

PairsBySplit unlinked_pairs(const NegativeSampler& sampler, const PairsBySplit& linked) {
  const int64_t wanted = linked[1].size(1) + linked[2].size(1);
  const int64_t to_spare = sampler.num_pairs() * 3 / 4;  // Training needs some too.
  const auto count_for = [&](size_t split) {
    const int64_t count = linked[split].size(1);
    return wanted <= to_spare || count == 0 ? count
                                            : std::max<int64_t>(1, count * to_spare / wanted);
  };
  if (count_for(1) + count_for(2) >= sampler.num_pairs()) {
    fail(
        "a link task needs unlinked pairs to train, validate and test on, but the graph leaves "
        "only {}",
        sampler.num_pairs());
  }
  PairSet seen(wanted);
  const Tensor val = unseen_pairs(sampler, count_for(1), 1, seen);
  const Tensor test = unseen_pairs(sampler, count_for(2), 2, seen);
  return {sampler.without(cat({val, test}, 1)).sample(linked[0].size(1), batch_number(0)), val,
          test};
}

void set_pairs(Dataset& task, const PairsBySplit& linked, const PairsBySplit& unlinked) {
  const Device device = task.device();
  const std::array splits{&task.train, &task.val, &task.test};
  std::vector<Tensor> pairs, labels;
  int64_t first = 0;
  for (size_t split = 0; split < splits.size(); ++split) {
    const int64_t yes = linked[split].size(1), no = unlinked[split].size(1);
    pairs.insert(pairs.end(), {linked[split].to(device), unlinked[split].to(device)});
    labels.insert(labels.end(), {ones({yes, 1}), zeros({no, 1})});
    *splits[split] = first + arange(yes + no, device);
    first += yes + no;
  }
  task.pairs = cat(pairs, 1);
  task.y = cat(labels).to(device);
}

Tensor pairs_labelled(const Dataset& task, const Tensor& rows, int label) {
  if (!rows.defined()) return empty({2, 0}, like(task.pairs));
  const Tensor chosen = rows.rows(mask_to_index(eq(task.y.rows(rows).flatten(), label)));
  return task.pairs.transpose().rows(chosen).transpose().contiguous();
}

NegativeSampler training_negatives(const Dataset& task) {
  return NegativeSampler(with_held_out_links(task), 0, task.batch).without(held_out(task, 0));
}

Dataset with_format_1_pairs(Dataset task) {
  const NegativeSampler sampler(with_held_out_links(task), task.preprocessing.split_seed,
                                task.batch, /*keep_sides=*/false);
  const PairsBySplit linked{pairs_labelled(task, task.train, 1), pairs_labelled(task, task.val, 1),
                            pairs_labelled(task, task.test, 1)};
  PairsBySplit unlinked;
  for (size_t split = 0; split < linked.size(); ++split)
    unlinked[split] = sampler.sample(linked[split].size(1), batch_number(split));
  set_pairs(task, linked, unlinked);
  return task;
}

}  // namespace edgefuse::detail
