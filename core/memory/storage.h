#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include <edgefuse/core/tensor.h>

namespace edgefuse::detail {

/// A relation's CSR: segment s holds the elements permutation[row_pointers[s] .. row_pointers[s +
/// 1]).
struct Csr {
  Tensor permutation;
  Tensor row_pointers;
};

/// A block of one device's memory, shared by a tensor and its views.
class Storage {
 public:
  enum class Kind : uint8_t { Plain, Pinned, Mapped, Borrowed };

  static std::shared_ptr<Storage> allocate(int64_t bytes, Device device);

  Storage(int64_t bytes, Device device);
  /// Memory that `owner` points to, and frees.
  Storage(std::shared_ptr<void> owner, Kind kind)
      : data_(static_cast<std::byte*>(owner.get())), owner_(std::move(owner)), kind_(kind) {}
  /// Memory that is another's: see point_at().
  Storage() = default;
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  std::byte* data() const { return data_; }
  Kind kind() const { return kind_; }
  /// For a storage that owns none.
  void point_at(void* data) { data_ = static_cast<std::byte*>(data); }

  void note_write() {
    version = new_version();
    csr = {};  // A compiled function reuses the memory of its results, which may be indices.
  }

  /// Names the present contents: no other storage ever has the same, and each write changes it.
  uint64_t version = new_version();
  /// Set for a relation's index, which kernels trust to be in range, and for a mapped file.
  bool read_only = false;
  /// Set once mutable_data() has given out a pointer, through which it may change unnoticed.
  bool exposed = false;
  /// Whether it is worth taking as constant all the same, and comparing with a copy.
  bool seldom_changes = false;

  /// If this is a relation's index: see csr_of().
  Csr csr;
  std::mutex csr_mutex;

 private:
  static uint64_t new_version();

  std::byte* data_ = nullptr;
  std::optional<int64_t> owned_bytes_;
  Device device_;
  std::shared_ptr<void> owner_;
  Kind kind_ = Kind::Plain;
};

/// While it lives, keeps all that this thread allocates. A CUDA graph needs the scratch memory of
/// the calls that it recorded for as long as it may be replayed.
class RetainAllocations {
 public:
  explicit RetainAllocations(std::vector<std::shared_ptr<Storage>>& keeper);
  RetainAllocations(const RetainAllocations&) = delete;
  RetainAllocations& operator=(const RetainAllocations&) = delete;
  ~RetainAllocations();
};

}  // namespace edgefuse::detail
