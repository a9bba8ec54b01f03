#include <algorithm>

#include <edgefuse/compile/run/call_memory.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {
namespace {

constexpr int64_t kCountBytes = 16;  // Keeps each count aligned, like any other buffer.

}  // namespace

std::vector<int64_t> contents_key(const Tensor& tensor) {
  const TensorImpl& impl = tensor.impl();
  if (impl.storage->exposed || impl.storage->kind() != Storage::Kind::Plain) return {};
  std::vector<int64_t> key{static_cast<int64_t>(impl.storage->version), impl.offset};
  key.insert(key.end(), impl.shape.begin(), impl.shape.end());
  key.insert(key.end(), impl.strides.begin(), impl.strides.end());
  return key;
}

CallMemory::CallMemory(const Program& program)
    : program_(program),
      staged_(program.sources.size()),
      counts_in_table_(program.counts.size(), -1),
      result_buffers_(program.results.size()) {
  if (!program.counts.empty())
    count_table_ = Storage::allocate(kCountBytes * std::ssize(program.counts), program.device);
  for (const Buffer& buffer : program.buffers) {
    if (buffer.place == Buffer::Place::Result) result_buffers_[buffer.where] = &buffer;
  }
}

void CallMemory::make_room(const MemoryPlan& plan) {
  if (has_room(plan)) return;
  arena_bytes_ = -1;  // In case the allocation fails.
  arena_.reset();
  arena_ = Storage::allocate(plan.arena_bytes, program_.device);
  arena_bytes_ = plan.arena_bytes;
}

void CallMemory::stage(int64_t number, Tensor& source, int64_t bytes) {
  Room& room = staged_[number];
  if (room.bytes < bytes) {
    flush();  // A failed call may have left a copy into the old room.
    room = {};
    room = {Storage::allocate(bytes, program_.device), bytes, {}};
  }
  const Tensor copy = view_of(room.storage, 0, type_of(source));
  if (std::vector<int64_t> contents = contents_key(source);
      contents.empty() || contents != room.contents) {
    if (is_readable_in_place(source) && source.numel() > 0) {
      copies_.push_back({address(copy), address(source), source.numel() * size_of(source.dtype())});
      copied_.push_back(source);
    } else {
      copy_into(copy, source);
    }
    room.contents = std::move(contents);
  }
  source = copy;
}

void CallMemory::set_counts(const Counts& counts) {
  for (int64_t number = 0; number < std::ssize(program_.counts); ++number) {
    const int64_t value = program_.counts[number].at(counts);
    if (std::exchange(counts_in_table_[number], value) != value)
      copies_.push_back({.to = count(number), .number = value});
  }
}

void* CallMemory::count(int64_t number) const {
  return count_table_->data() + kCountBytes * number;
}

void CallMemory::flush() {
  if (!copies_.empty()) backend(program_.device).copy(copies_);
  copies_.clear();
  copied_.clear();
}

const CallMemory::Results& CallMemory::lasting_results(const Counts& capacities) {
  const auto is_released = [](const std::shared_ptr<Storage>& result) {
    return result.use_count() <= 1;
  };
  size_t set = 0;
  while (!std::ranges::all_of(results_[set].storages, is_released)) ++set;
  Storages& storages = results_[set].storages;
  storages.resize(result_buffers_.size());
  result_bytes_[set].resize(storages.size(), -1);
  for (size_t i = 0; i < storages.size(); ++i) {
    if (const int64_t bytes = result_buffers_[i]->bytes(capacities);
        bytes > result_bytes_[set][i]) {
      storages[i] = Storage::allocate(bytes, program_.device);
      result_bytes_[set][i] = bytes;
    }
    storages[i]->note_write();
  }
  return results_[set];
}

CallMemory::Storages CallMemory::fresh_results(const Counts& counts) const {
  Storages storages;
  storages.reserve(result_buffers_.size());
  for (const Buffer* buffer : result_buffers_)
    storages.push_back(Storage::allocate(buffer->bytes(counts), program_.device));
  return storages;
}

}  // namespace edgefuse::detail
