#include <edgefuse/core/autograd.h>
#include <edgefuse/train/snapshot.h>

namespace edgefuse::detail {

Snapshot::Snapshot(std::initializer_list<std::vector<NamedTensor>> groups) {
  for (const auto& group : groups) {
    for (const auto& [name, live] : group) entries_.push_back({name, live, live.detach().clone()});
  }
}

std::vector<NamedTensor> Snapshot::saved() const {
  std::vector<NamedTensor> copies;
  copies.reserve(entries_.size());
  for (const auto& [name, live, copy] : entries_) copies.push_back({name, copy});
  return copies;
}

void Snapshot::save() const {
  const NoGrad no_grad;
  for (const auto& [name, live, copy] : entries_) copy.assign(live);
}

void Snapshot::restore() const {
  const NoGrad no_grad;
  for (const auto& [name, live, copy] : entries_) live.assign(copy);
}

}  // namespace edgefuse::detail
