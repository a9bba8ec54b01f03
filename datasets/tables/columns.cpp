#include <algorithm>
#include <cfloat>

#include <edgefuse/core/cpu/parallel.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/formats/numbers.h>
#include <edgefuse/datasets/tables/columns.h>

namespace edgefuse::detail {
namespace {

constexpr unsigned kPoint = 1, kComma = 2;

std::string usual_spelling(std::string_view name) {
  const bool is_a_float = name.find_first_of(".,") != std::string_view::npos;
  const std::optional<int64_t> whole = is_a_float ? whole_number(name) : std::nullopt;
  return whole ? std::to_string(*whole) : std::string(name);
}

// Short ones may be codes, such as Co and CO.
std::string key_of(std::string_view name) {
  return name.size() > 2 || truth_of(name) ? lowercase(usual_spelling(name)) : std::string(name);
}

}  // namespace

Categories::Categories(const std::vector<std::string>& names) : names_(names) {
  for (int64_t place = 0; place < std::ssize(names); ++place)
    places_.try_emplace(key_of(names[place]), place);
}

bool Categories::add(std::string_view name) {
  const auto [entry, is_new] = places_.try_emplace(key_of(name), std::ssize(names_));
  if (is_new) names_.push_back(usual_spelling(name));
  return names_[entry->second] != name && names_[entry->second] != usual_spelling(name);
}

std::vector<std::string> Categories::sorted() const {
  std::vector<std::string> names;
  names.reserve(places_.size());
  for (const auto& [key, place] : places_) names.push_back(names_[place]);
  const auto value_of = [](const std::string& name) { return read_number(name).with_point; };
  if (std::ranges::none_of(names,
                           [&](const std::string& name) { return std::isnan(value_of(name)); }))
    std::ranges::stable_sort(names, {}, value_of);
  return names;
}

int64_t Categories::find(std::string_view name) const {
  const auto entry = places_.find(key_of(name));
  return entry != places_.end() ? entry->second : -1;
}

Columns::Columns(std::string file, Table table, char decimal)
    : file_(std::move(file)), table_(std::move(table)), decimal_(decimal) {
  for (int column = 0; column < table_.columns(); ++column)
    free_.push_back(!table_.is_void(column));
  if (!table_.note().empty()) note(table_.note());
}

void Columns::note(const std::string& message) const {
  warn(fmt::format("{}: {}", file_, message));
}

std::optional<int> Columns::claim(const std::string& name,
                                  const std::vector<std::string_view>& usual,
                                  std::string_view purpose) {
  if (name == "none") return std::nullopt;
  if (!name.empty()) {
    const int column = table_.require(name, purpose);
    if (!free_[column])
      fail("the column {} cannot be {}: it is empty or has another use",
           in_quotes(table_.name(column)), purpose);
    return claim(column);
  }
  for (const std::string_view usual_name : usual) {
    if (const auto column = table_.find_usual({usual_name}); column && free_[*column])
      return claim(*column);
  }
  return std::nullopt;
}

int Columns::claim(int column) {
  free_[column] = false;
  return column;
}

std::vector<int> Columns::free_columns() const {
  std::vector<int> columns;
  for (int column = 0; column < table_.columns(); ++column) {
    if (free_[column]) columns.push_back(column);
  }
  return columns;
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

// The user decides, or else the column's other cells, or the file's, or its delimiter.
char Columns::decimal_mark(const Scan& own) const {
  if (decimal_ != 0) return decimal_;
  unsigned marks = own.marks;
  const bool is_mixed = marks == (kPoint | kComma);
  if (marks == 0 && !marks_in_file_) {
    marks_in_file_ = 0;
    for (int other = 0; other < table_.columns(); ++other) *marks_in_file_ |= scan(other).marks;
  }
  if (marks == 0) marks = *marks_in_file_;
  if (marks == kPoint || marks == kComma) return marks == kPoint ? '.' : ',';
  const std::string_view cell = table_.cell(own.ambiguous, own.column);
  if (!is_mixed && cell.find(',') == std::string_view::npos) return '.';
  if (!is_mixed && table_.delimiter() == ';') return ',';
  const Reading reading = read_number(cell);
  table_.fail_at(
      own.ambiguous, own.column,
      fmt::format("{} could be {} or {}: say which with --decimal point or --decimal comma",
                  in_quotes(cell), reading.with_point, reading.with_comma));
}

}  // namespace edgefuse::detail
