#pragma once

#include <edgefuse/core/dims.h>
#include <edgefuse/core/export/program_file.h>
#include <edgefuse/core/size.h>

namespace edgefuse::detail {

/// What a saved program's row domains stand for in one call.
class SavedSizes {
 public:
  /// No size may exceed `most`.
  explicit SavedSizes(int64_t most) : most_(most) {}

  /// If `saved` is one domain that has no size yet, it gets this one.
  void learn(const SavedSize& saved, const Size& size);
  /// It may be negative.
  Size value_of(const SavedSize& saved) const;
  Size operator()(const SavedSize& saved) const { return not_negative(value_of(saved)); }
  Dims operator()(const std::vector<SavedSize>& saved) const;

  /// Throws if it is negative. A difference of two that vary is compiled for each value.
  static Size not_negative(const Size& size);

 private:
  int64_t most_;
  std::map<int64_t, Size> domains_;
};

}  // namespace edgefuse::detail
