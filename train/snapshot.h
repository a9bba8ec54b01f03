#pragma once

#include <edgefuse/core/module.h>

namespace edgefuse::detail {

/// A copy of some of a model's tensors.
class Snapshot {
 public:
  explicit Snapshot(std::initializer_list<std::vector<NamedTensor>> groups);

  /// The copies, by name.
  std::vector<NamedTensor> saved() const;
  void save() const;
  void restore() const;

 private:
  struct Entry {
    std::string name;
    Tensor live;
    Tensor copy;
  };
  std::vector<Entry> entries_;
};

}  // namespace edgefuse::detail
