#include <algorithm>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include <edgefuse/compile/program/plan_memory.h>
#include <edgefuse/compile/program/program.h>
#include <edgefuse/compile/serve/bucket.h>
#include <edgefuse/compile/serve/upload.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

constexpr int64_t kSlotAlignment = 256;

// With some to spare, for the upload's last unit.
int64_t room_for(int64_t bytes) {
  return ceil_div(bytes + kUploadUnit, kSlotAlignment) * kSlotAlignment;
}

std::shared_ptr<std::byte> host_block(int64_t bytes) {
  const auto block = Storage::allocate(bytes, Device::cpu());
  return {block, block->data()};
}

// An ordinary store must first fetch its line, which is slow for one that the GPU has read.
void copy_past_the_cache(std::byte* to, std::span<const std::byte> from) {
  size_t done = 0;
#ifdef __x86_64__
  constexpr size_t kLine = 64;
  for (; done < from.size() / kLine * kLine; done += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(&from[done])));
  }
#endif
  std::ranges::copy(from.subspan(done), to + done);
}

}  // namespace

Bucket::Bucket(const ServedModel& served, Counts capacities, bool copies, GpuQueue* queue)
    : holds_copies(copies),
      plan(plan_memory(served.program, std::move(capacities))),
      arena_(Storage::allocate(plan.arena_bytes, served.program.device)) {
  const Program& program = served.program;
  int64_t bytes = room_for(std::ssize(served.slots) * kUploadUnit);
  for (const Slot& slot : served.slots) {
    const bool needs_room = copies || std::ssize(offsets_) >= served.callers_slots();
    offsets_.push_back(bytes);
    if (needs_room) bytes += room_for(Buffer{slot.type}.bytes(plan.capacities));
  }
  host_ = host_block(bytes);
  if (program.target.gpu) {
    pinned_ = queue != nullptr ? queue->allocate_pinned(bytes) : host_block(bytes);
    mirror_ = Storage::allocate(bytes, served.program.device);
  }
  // The allocator may have handed out memory that the shared stream is still working on.
  served.program.device.synchronize();

  for (size_t buffer = 0; buffer < program.buffers.size(); ++buffer) {
    void*& place = addresses.emplace_back();
    if (program.buffers[buffer].place == Buffer::Place::Arena)
      place = arena_->data() + plan.offsets[buffer];
    if (served.fixed[buffer].defined()) place = address(served.fixed[buffer]);
    if (served.slot_of[buffer] >= 0) place = on_device(served.slot_of[buffer]);
    host_addresses.push_back(served.slot_of[buffer] >= 0 ? on_host(served.slot_of[buffer])
                                                         : nullptr);
  }
  if (!mirror_) return;
  const Step& upload = program.steps.front();
  addresses[upload.buffers[0]] = pinned_.get();
  addresses[upload.buffers[1]] = mirror_->data();
}

void Bucket::send(const std::vector<std::span<const std::byte>>& contents) const {
  if (!pinned_) {
    for (int slot = 0; slot < std::ssize(contents); ++slot) {
      if (contents[slot].data() != on_host(slot)) std::ranges::copy(contents[slot], on_host(slot));
    }
    return;
  }
  auto* entries = reinterpret_cast<UploadEntry*>(pinned_.get());
  int64_t end = 0;
  for (int slot = 0; slot < std::ssize(contents); ++slot) {
    copy_past_the_cache(reachable(slot), contents[slot]);
    entries[slot].shift = offsets_[slot] / kUploadUnit - end;
    entries[slot].end = end += ceil_div(std::ssize(contents[slot]), kUploadUnit);
  }
#ifdef __x86_64__
  _mm_sfence();
#endif
}

}  // namespace edgefuse::detail
