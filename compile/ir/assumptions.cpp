#include <algorithm>

#include <edgefuse/compile/ir/assumptions.h>

namespace edgefuse::detail {

bool Assumptions::could_fix(const Dataflow& flow, Value input) const {
  if (!is_unchanging(flow, input)) return false;
  const Node& node = flow[input];
  if (flow.is_constant(input)) return true;
  return !node.type.shape.empty() &&
         (!is_floating(node.type.dtype) || (node.rows().expected() > 1 && node.width() == 1));
}

bool Assumptions::is_unchanging(const Dataflow& flow, Value input) const {
  const Source* source = flow.source_of(input);
  if (source == nullptr) return false;
  if (source->role == Source::Role::Constant) return true;
  if (source->role != Source::Role::Closure || flow.is_written(flow[input].attributes.source))
    return false;
  const auto& storage = source->tensor.impl().storage;
  if (storage->exposed && !storage->seldom_changes) return false;
  const auto is_learned = [&](const Source& other) {
    return other.tensor.defined() && other.tensor.impl().storage == storage &&
           other.tensor.requires_grad();
  };
  return std::ranges::none_of(flow.sources, is_learned) &&
         std::ranges::none_of(changeable_,
                              [&](const auto& seen) { return seen.lock() == storage; });
}

Tensor Assumptions::fix(const Dataflow& flow, Value input) {
  const Tensor& tensor = flow.source_of(input)->tensor;
  const auto& storage = tensor.impl().storage;
  if (storage->exposed && storage->seldom_changes) {
    const auto is_of_it = [&](const KnownContents& known) {
      return same_handle(known.tensor(), tensor);
    };
    if (std::ranges::none_of(snapshots_, is_of_it)) snapshots_.emplace_back(tensor);
    return tensor;
  }
  const std::pair entry{storage, storage->version};
  if (flow.source_of(input)->role == Source::Role::Closure &&
      std::ranges::find(versions_, entry) == versions_.end()) {
    versions_.push_back(entry);
  }
  return tensor;
}

std::vector<std::shared_ptr<Storage>> Assumptions::broken() const {
  std::vector<std::shared_ptr<Storage>> changed;
  for (const auto& [storage, version] : versions_) {
    if (storage->version != version) changed.push_back(storage);
  }
  if (!KnownContents::any_has_changed(snapshots_)) return changed;
  for (const KnownContents& snapshot : snapshots_) {
    if (KnownContents::any_has_changed({&snapshot, 1}))
      changed.push_back(snapshot.tensor().impl().storage);
  }
  return changed;
}

}  // namespace edgefuse::detail
