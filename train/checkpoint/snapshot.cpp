#include <algorithm>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/tensor_impl.h>
#include <edgefuse/train/checkpoint/snapshot.h>

namespace edgefuse::detail {

Snapshot::Snapshot(std::initializer_list<std::vector<NamedTensor>> groups) {
  for (const auto& group : groups) {
    for (const auto& [name, live] : group)
      entries_.push_back({name, live, live.detach().clone(), live.impl().storage->version});
  }
}

std::vector<NamedTensor> Snapshot::saved() const {
  std::vector<NamedTensor> copies;
  copies.reserve(entries_.size());
  for (const Entry& entry : entries_) copies.push_back({entry.name, entry.copy});
  return copies;
}

void Snapshot::save() const {
  const NoGrad no_grad;
  for (const Entry& entry : entries_) entry.copy.assign(entry.live);
}

void Snapshot::save_if(const Tensor& condition) const {
  const NoGrad no_grad;
  for (const Entry& entry : entries_) entry.copy.assign(where(condition, entry.live, entry.copy));
}

void Snapshot::restore() const {
  const NoGrad no_grad;
  for (const Entry& entry : entries_) {
    // A compiled function may have taken a tensor that nothing writes for a constant.
    const Storage& storage = *entry.live.impl().storage;
    if (storage.exposed || storage.version != entry.first_version) entry.live.assign(entry.copy);
  }
}

bool Snapshot::has_seen_writes() const {
  return std::ranges::any_of(entries_, [](const Entry& entry) {
    return entry.live.impl().storage->version != entry.first_version;
  });
}

}  // namespace edgefuse::detail
