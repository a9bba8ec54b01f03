#pragma once

#include <edgefuse/core/module/module.h>

namespace edgefuse::detail {

/// A copy of some of a model's tensors.
class Snapshot {
 public:
  explicit Snapshot(std::initializer_list<std::vector<NamedTensor>> groups);

  /// The copies, by name.
  std::vector<NamedTensor> saved() const;
  void save() const;
  /// Traceable: saves where a scalar on the device is true.
  void save_if(const Tensor& condition) const;
  void restore() const;
  /// Whether any of the model's tensors has been written to since this was made.
  bool has_seen_writes() const;

 private:
  struct Entry {
    std::string name;
    Tensor live;
    Tensor copy;
    uint64_t first_version;
  };
  std::vector<Entry> entries_;
};

}  // namespace edgefuse::detail
