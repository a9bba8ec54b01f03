#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <edgefuse/datasets/load_options.h>
#include <edgefuse/datasets/tables/categories.h>
#include <edgefuse/datasets/text/table.h>

namespace edgefuse::detail {

/// The kinds of the cells in a column.
struct Census {
  int64_t numbers = 0, truths = 0, texts = 0;

  /// Whether it is meant to hold numbers, though some cells may be wrong.
  bool is_numeric() const { return numbers + truths >= texts && (numbers > 0 || texts == 0); }
};

/// A user's table, with the roles that its columns have been given.
class Columns {
 public:
  /// `decimal` is the user's mark, or 0. Notes to the user begin with `file`.
  Columns(std::string file, Table table, char decimal, int version);

  const Table& table() const { return table_; }
  void note(const std::string& message) const;
  /// Says once what many columns have in common, if there are any.
  void note_all(std::string_view before, std::vector<std::string> names,
                std::string_view after) const;

  /// The column that the user named, else the first of the `usual` names that is free. It then has
  /// this role, such as "label", and is no longer free. The name "none" gives none.
  std::optional<int> claim(const std::string& name, const std::vector<std::string_view>& usual,
                           const std::string& role);
  int claim(int column, std::string role);
  /// Gives it the role of being left out, for a reason such as "as an id".
  void leave_out(int column, std::string_view why) {
    claim(column, "left out " + std::string(why));
  }
  void release(int column) { roles_[column].clear(); }
  bool is_free(int column) const { return roles_[column].empty(); }
  const std::string& role(int column) const { return roles_[column]; }
  std::vector<int> free_columns() const;
  /// The free column that had this role in a model's table, if this table has it too.
  std::optional<int> as_in(const std::vector<ColumnRole>& model, std::string_view role) const;
  /// Of the columns that are not free.
  std::vector<ColumnRole> roles() const;

  void clear_cells(int column, const std::function<bool(int64_t row)>& is_to_clear);
  void keep_rows(const std::vector<bool>& keep);

  Census census(int column) const { return scanned(column).census; }
  /// NaN for a missing value. Throws for a cell that is no number, adding `advice`.
  std::vector<double> numbers(int column, std::string_view advice = "") const;
  /// Whether any cell of the table shows a point to be the decimal mark, as "1.5" does.
  bool shows_decimal_points() const;

  /// Empty, or for each row whether its numbers must stay out of means and deviations.
  std::vector<bool> is_too_late_to_fit;

 private:
  /// One pass over a column.
  struct Scan {
    int column = -1;
    Census census;
    /// Bit 0 is set if a cell shows a point to be the decimal mark, and bit 1 for a comma.
    unsigned marks = 0;
    std::vector<double> values;  ///< With a point, where either mark would do.
    // The first rows of their kinds.
    int64_t ambiguous = INT64_MAX, unreadable = INT64_MAX;
  };

  Scan scan(int column) const;
  const Scan& scanned(int column) const;
  unsigned marks_in_file() const;
  char decimal_mark(const Scan& own) const;

  std::string file_;
  Table table_;
  char decimal_;
  int version_;
  std::vector<std::string> roles_;
  mutable Scan latest_;  ///< A column is asked for several times in a row.
  mutable std::optional<unsigned> marks_in_file_;
};

}  // namespace edgefuse::detail
