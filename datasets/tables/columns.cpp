#include <algorithm>
#include <cfloat>

#include <edgefuse/core/cpu/parallel.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/tables/columns.h>
#include <edgefuse/datasets/text/numbers.h>

namespace edgefuse::detail {
namespace {

constexpr unsigned kPoint = 1, kComma = 2;

}  // namespace

Columns::Columns(std::string file, Table table, char decimal, int version)
    : file_(std::move(file)),
      table_(std::move(table)),
      decimal_(decimal),
      version_(version),
      roles_(table_.columns()) {
  for (int column = 0; column < table_.columns(); ++column) {
    if (table_.is_void(column)) leave_out(column, "as empty");
  }
  if (!table_.note().empty()) note(table_.note());
}

void Columns::note(const std::string& message) const {
  warn(fmt::format("{}: {}", file_, message));
}

void Columns::note_all(std::string_view before, std::vector<std::string> names,
                       std::string_view after) const {
  constexpr size_t kMostNamed = 8;
  if (names.empty()) return;
  if (const size_t count = names.size(); count > kMostNamed) {
    names.resize(kMostNamed);
    names.back() = fmt::format("and {} more", count - kMostNamed + 1);
  }
  note(fmt::format("{} {}{}", before, comma_separated(names), after));
}

std::optional<int> Columns::claim(const std::string& name,
                                  const std::vector<std::string_view>& usual,
                                  const std::string& role) {
  if (name == "none") return std::nullopt;
  if (!name.empty()) {
    const int column = table_.require(name, "the " + role);
    if (!is_free(column))
      fail("the column {} cannot be the {}: it is empty or has another use",
           in_quotes(table_.name(column)), role);
    return claim(column, role);
  }
  for (const std::string_view usual_name : usual) {
    if (const auto column = table_.find_usual({usual_name}); column && is_free(*column))
      return claim(*column, role);
  }
  return std::nullopt;
}

int Columns::claim(int column, std::string role) {
  roles_[column] = std::move(role);
  return column;
}

std::vector<int> Columns::free_columns() const {
  std::vector<int> columns;
  for (int column = 0; column < table_.columns(); ++column) {
    if (is_free(column)) columns.push_back(column);
  }
  return columns;
}

std::optional<int> Columns::as_in(const std::vector<ColumnRole>& model,
                                  std::string_view role) const {
  const auto entry = std::ranges::find(model, role, &ColumnRole::role);
  const std::optional<int> column = entry != model.end() ? table_.find(entry->name) : std::nullopt;
  // A number stands for a place only where both tables lack a header.
  const bool is_same = column && plain_name(table_.name(*column)) == plain_name(entry->name) &&
                       !(table_.has_header() && whole_number(entry->name));
  return is_same && is_free(*column) ? column : std::nullopt;
}

std::vector<ColumnRole> Columns::roles() const {
  std::vector<ColumnRole> roles;
  for (int column = 0; column < table_.columns(); ++column) {
    if (!is_free(column)) roles.push_back({table_.name(column), roles_[column]});
  }
  return roles;
}

void Columns::clear_cells(int column, const std::function<bool(int64_t row)>& is_to_clear) {
  for (int64_t row = 0; row < table_.rows(); ++row) {
    if (table_.cell(row, column).empty() || !is_to_clear(row)) continue;
    table_.clear_cell(row, column);
    latest_.column = -1;
  }
}

void Columns::keep_rows(const std::vector<bool>& keep) {
  table_.keep_rows(keep);
  latest_.column = -1;
}

Columns::Scan Columns::scan(int column) const {
  constexpr int64_t kRowsATask = 50'000;
  Scan whole{.column = column, .values = std::vector<double>(table_.rows(), NAN)};
  std::vector<Scan> parts((table_.rows() + kRowsATask - 1) / kRowsATask);
  parallel_for(std::ssize(parts), [&](int64_t task) {
    Scan part;
    const int64_t end = std::min((task + 1) * kRowsATask, table_.rows());
    for (int64_t row = task * kRowsATask; row < end; ++row) {
      const std::string_view cell = table_.cell(row, column);
      double& value = whole.values[row];
      if (const Reading reading = read_number(cell); reading.is_number()) {
        ++part.census.numbers;
        value = reading.mark() == ',' ? reading.with_comma : reading.with_point;
        if (reading.mark() != 0) part.marks |= reading.mark() == '.' ? kPoint : kComma;
        if (reading.is_ambiguous()) part.ambiguous = std::min(part.ambiguous, row);
        if (std::abs(value) > FLT_MAX) part.unreadable = std::min(part.unreadable, row);
      } else if (const std::optional<bool> truth = truth_of(cell)) {
        ++part.census.truths;
        value = *truth ? 1 : 0;
      } else if (!means_missing(cell)) {
        ++part.census.texts;
        part.unreadable = std::min(part.unreadable, row);
      }
    }
    parts[task] = std::move(part);
  });
  for (const Scan& part : parts) {
    whole.census.numbers += part.census.numbers;
    whole.census.truths += part.census.truths;
    whole.census.texts += part.census.texts;
    whole.marks |= part.marks;
    whole.ambiguous = std::min(whole.ambiguous, part.ambiguous);
    whole.unreadable = std::min(whole.unreadable, part.unreadable);
  }
  return whole;
}

const Columns::Scan& Columns::scanned(int column) const {
  if (latest_.column != column) latest_ = scan(column);
  return latest_;
}

std::vector<double> Columns::numbers(int column, std::string_view advice) const {
  const Scan& own = scanned(column);
  if (own.unreadable < table_.rows()) {
    const std::string cell = in_quotes(table_.cell(own.unreadable, column));
    table_.fail_at(own.unreadable, column,
                   std::isnan(own.values[own.unreadable])
                       ? fmt::format("{} is not a number{}", cell, advice)
                       : cell + " is not finite in float32");
  }
  std::vector<double> values = own.values;
  if (own.ambiguous >= table_.rows() || decimal_mark(own) == '.') return values;
  for (int64_t row = own.ambiguous; row < table_.rows(); ++row) {
    if (const Reading reading = read_number(table_.cell(row, column)); reading.is_ambiguous())
      values[row] = reading.with_comma;
  }
  return values;
}

unsigned Columns::marks_in_file() const {
  if (!marks_in_file_) {
    marks_in_file_ = 0;
    for (int column = 0; column < table_.columns(); ++column) *marks_in_file_ |= scan(column).marks;
  }
  return *marks_in_file_;
}

bool Columns::shows_decimal_points() const { return (marks_in_file() & kPoint) != 0; }

// The user decides, or else the column's other cells, or the file's, or its delimiter.
char Columns::decimal_mark(const Scan& own) const {
  if (decimal_ != 0) return decimal_;
  unsigned marks = own.marks;
  const bool is_mixed = marks == (kPoint | kComma);
  if (marks == 0) marks = marks_in_file();
  if (marks == kPoint || marks == kComma) return marks == kPoint ? '.' : ',';
  const std::string_view cell = table_.cell(own.ambiguous, own.column);
  // Semicolons suggest decimal commas, and so that the point in "1.200" groups thousands.
  const bool has_a_comma = cell.find(',') != std::string_view::npos;
  if (!is_mixed && has_a_comma == (table_.delimiter() == ';')) return has_a_comma ? ',' : '.';
  if (!is_mixed && !has_a_comma && version_ == 1) return '.';
  const Reading reading = read_number(cell);
  table_.fail_at(
      own.ambiguous, own.column,
      fmt::format("{} could be {} or {}: say which with --decimal point or --decimal comma",
                  in_quotes(cell), reading.with_point, reading.with_comma));
}

}  // namespace edgefuse::detail
