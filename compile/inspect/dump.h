#pragma once

#include <filesystem>
#include <string>

namespace edgefuse::detail {

/// Where one compilation leaves its files for people to read, if that was asked for.
class Dump {
 public:
  /// Takes the first of compilation-1, compilation-2, ... in `root` that is new. "" is for no dump.
  explicit Dump(const std::string& root);

  bool wanted() const { return !folder_.empty(); }
  /// Files are numbered in the order of writing.
  void write(const std::string& name, const std::string& text);

 private:
  std::filesystem::path folder_;
  int files_ = 0;
};

}  // namespace edgefuse::detail
