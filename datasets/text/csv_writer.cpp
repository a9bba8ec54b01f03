#include <fmt/format.h>

#include <edgefuse/datasets/text/csv_writer.h>

namespace edgefuse::detail {
namespace {

bool looks_like_a_formula(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return false;
  const bool negative_number = text.size() > 1 && text[0] == '-' &&
                               text.find_first_not_of("0123456789.", 1) == std::string_view::npos;
  return !negative_number && std::string_view("=+-@").find(text[first]) != std::string_view::npos;
}

void append_cell(std::string& /*text*/, std::nullptr_t) {}

void append_cell(std::string& text, const auto& number) {
  fmt::format_to(std::back_inserter(text), "{}", number);
}

void append_cell(std::string& text, const std::string& cell) {
  // Some spreadsheets split at semicolons and tabs too.
  const bool quoted = cell.find_first_of(",;\t\"\r\n") != std::string::npos ||
                      cell.starts_with(' ') || cell.ends_with(' ') || cell.starts_with('#');
  if (quoted) text += '"';
  if (looks_like_a_formula(cell)) text += '\'';
  for (const char letter : cell) text.append(letter == '"' ? 2 : 1, letter);
  if (quoted) text += '"';
}

}  // namespace

void append_csv_cell(std::string& text, const std::string& cell) { append_cell(text, cell); }

void append_csv_row(std::string& text, const std::vector<Scalar>& cells) {
  for (const Scalar& cell : cells) {
    if (&cell != cells.data()) text += ',';
    std::visit([&](const auto& value) { append_cell(text, value); }, cell);
  }
  text += '\n';
}

std::string csv_of(const std::vector<Fields>& records) {
  std::string text;
  for (const Fields& record : records) {
    std::vector<Scalar> names;
    std::vector<Scalar> cells;
    for (const auto& [name, cell] : record) {
      names.emplace_back(name);
      cells.push_back(cell);
    }
    if (text.empty()) append_csv_row(text, names);
    append_csv_row(text, cells);
  }
  return text;
}

}  // namespace edgefuse::detail
