#pragma once

#include <string>
#include <vector>

namespace edgefuse::detail {

struct TextColumn {
  std::string heading;
  bool numeric = true;
  size_t widest = 0;  ///< Longer cells are cut, unless it is 0.
};

/// Aligned for a terminal.
std::string text_table(const std::vector<TextColumn>& columns,
                       std::vector<std::vector<std::string>> rows);

}  // namespace edgefuse::detail
