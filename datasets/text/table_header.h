#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace edgefuse::detail {

using Row = std::vector<std::string>;

/// What the reader of a table knows of it beforehand.
struct TableHints {
  /// Whether it has a header, if the user has said.
  std::optional<bool> header;
  /// Whether a row has names that its header is likely to have.
  std::function<bool(const Row&)> has_known_names = [](const Row&) { return false; };
  /// The same for names that a row of data might have too. They count only if they never recur.
  std::function<bool(const Row&)> has_likely_names = [](const Row&) { return false; };
  /// Whether a cell is the id of a node. Null if those are not known.
  std::function<bool(std::string_view)> is_id;
  /// Whether a first row that could be either is a header.
  bool usually_has_header = true;
  /// LoadOptions::version. In 1, a first row of edges that could be either is an edge.
  int version = 2;
};

/// Where a table begins, below any titles and comments.
struct TableStart {
  char delimiter = ',';
  Row header;  ///< Empty if there is none.
  size_t width = 0;
  size_t first_row = 0;  ///< A position in the text.
  std::string comment;   ///< The first one above the table, in which SNAP and KONECT describe it.
  std::string note;  ///< What was taken for a title or a header without being sure, if anything.
};

TableStart find_start(std::string_view text, const TableHints& hints);

}  // namespace edgefuse::detail
