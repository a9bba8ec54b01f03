#include <algorithm>
#include <atomic>
#include <cstring>

#include <edgefuse/core/cpu/parallel.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/memory/known_contents.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {
namespace {

constexpr int64_t kSnapshotChunk = 1 << 17;

int64_t bytes_in(const Tensor& tensor) { return tensor.numel() * size_of(tensor.dtype()); }
int64_t chunks_in(const Tensor& tensor) { return ceil_div(bytes_in(tensor), kSnapshotChunk); }
bool is_one_block_on_the_host(const Tensor& tensor) {
  return !tensor.device().is_cuda() && is_contiguous(tensor);
}

std::span<const std::byte> chunk_of(const Tensor& tensor, int64_t chunk) {
  const int64_t begin = chunk * kSnapshotChunk;
  return {address(tensor) + begin,
          static_cast<size_t>(std::min(kSnapshotChunk, bytes_in(tensor) - begin))};
}

uint32_t word_at(std::span<const std::byte> bytes, size_t place) {
  uint32_t word = 0;
  std::memcpy(&word, bytes.data() + 4 * place, 4);
  return word;
}

#ifdef __x86_64__
[[gnu::target_clones("avx2", "default")]]
#endif
uint32_t non_zero_words(std::span<const std::byte> bytes) {
  uint32_t count = 0;
  for (size_t place = 0; place < bytes.size() / 4; ++place)
    count += word_at(bytes, place) != 0 ? 1 : 0;
  return count;
}

}  // namespace

KnownContents::KnownContents(const Tensor& tensor) : tensor_(tensor) {
  if (is_one_block_on_the_host(tensor) && is_floating(tensor.dtype()) && list_non_zeros()) return;
  copy_ = allocate(type_of(tensor));
  copy_into(copy_, tensor);
}

// Unless they are too many.
bool KnownContents::list_non_zeros() {
  int64_t count = 0;
  for (int64_t chunk = 0; chunk < chunks_in(tensor_); ++chunk)
    count += non_zero_words(chunk_of(tensor_, chunk));
  if (count * 32 > bytes_in(tensor_)) return false;
  non_zeros_.resize(chunks_in(tensor_));
  for (int64_t chunk = 0; chunk < chunks_in(tensor_); ++chunk) {
    const auto bytes = chunk_of(tensor_, chunk);
    for (uint32_t place = 0; place < bytes.size() / 4; ++place) {
      if (const uint32_t bits = word_at(bytes, place)) non_zeros_[chunk].push_back({place, bits});
    }
  }
  return true;
}

bool KnownContents::non_zeros_have_changed() const {
  std::atomic<bool> found = false;
  parallel_for(chunks_in(tensor_), [&](int64_t chunk) {
    const auto bytes = chunk_of(tensor_, chunk);
    const auto differs = [&](const Word& word) { return word_at(bytes, word.place) != word.bits; };
    if (non_zero_words(bytes) != non_zeros_[chunk].size() ||
        std::ranges::any_of(non_zeros_[chunk], differs))
      found = true;
  });
  return found;
}

bool KnownContents::any_has_changed(std::span<const KnownContents> all) {
  std::vector<Tensor> now;
  std::vector<CompareArgs> pairs;
  for (const KnownContents& known : all) {
    if (!known.copy_.defined()) {
      if (known.non_zeros_have_changed()) return true;
      continue;
    }
    now.push_back(packed(known.tensor_));
    pairs.push_back({address(now.back()), address(known.copy_), bytes_in(known.copy_)});
  }
  return !now.empty() && backend(now.front().device()).differ(pairs);
}

}  // namespace edgefuse::detail
