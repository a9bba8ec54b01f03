#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <edgefuse/datasets/tables/node_ids.h>
#include <edgefuse/datasets/text/table.h>

namespace edgefuse::detail {

/// The values that a column of text takes. Those of three letters or more match in any case, and
/// "1.0" is "1".
class Categories {
 public:
  /// `version` is LoadOptions::version. In 1, letters beyond ASCII must match byte for byte.
  explicit Categories(const std::vector<std::string>& names = {}, int version = 1);

  /// Returns whether it is another spelling of one that it has.
  bool add(std::string_view name);
  /// By value if all are numbers, else alphabetically.
  std::vector<std::string> sorted() const;
  /// Its place in the order that they were added, or -1.
  int64_t find(std::string_view name) const;
  /// The same, or else the only category that it could be: "1" for "01", or "m" for "M".
  int64_t find_respelt(std::string_view name) const;

 private:
  std::string key_of(std::string_view name) const;

  int version_;
  std::vector<std::string> names_;
  std::map<std::string, int64_t, std::less<>> places_, exact_places_;
  std::map<std::string, int64_t> respelt_places_;
};

/// The different texts in the cells of a column that are not empty.
struct Spellings {
  Spellings(const Table& table, int column);

  bool never_repeat() const { return std::ssize(texts.names()) == filled; }

  NodeIds texts;
  int64_t filled = 0;
};

/// Whether so many different values in so many cells are names rather than categories.
bool hardly_repeat(int64_t values, int64_t cells);

}  // namespace edgefuse::detail
