#include <algorithm>
#include <atomic>
#include <cstring>

#include <edgefuse/compile/ir/assumptions.h>
#include <edgefuse/core/cpu/parallel.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

// It waits for a GPU.
bool differs(const Tensor& tensor, const Tensor& copy) {
  if (tensor.device().is_cuda() || !is_contiguous(tensor))
    return (ne(tensor, copy) & (eq(tensor, tensor) | eq(copy, copy))).sum().item() > 0;
  constexpr int64_t kChunk = 1 << 18;
  const int64_t bytes = tensor.numel() * size_of(tensor.dtype());
  std::atomic<bool> found = false;
  parallel_for(ceil_div(bytes, kChunk), [&](int64_t chunk) {
    const int64_t begin = chunk * kChunk;
    if (std::memcmp(address(tensor) + begin, address(copy) + begin,
                    std::min(kChunk, bytes - begin)) != 0)
      found = true;
  });
  return found;
}

}  // namespace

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
    for (const auto& [known, copy] : copies_) {
      if (same_handle(known, tensor)) return copy;
    }
    const Tensor copy = allocate(type_of(tensor));
    copy_into(copy, tensor);
    return copies_.emplace_back(tensor, copy).second;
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
  for (const auto& [tensor, copy] : copies_) {
    if (differs(tensor, copy)) changed.push_back(tensor.impl().storage);
  }
  return changed;
}

}  // namespace edgefuse::detail
