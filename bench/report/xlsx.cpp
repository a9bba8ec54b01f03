#include <xlsxwriter.h>

#include <edgefuse/bench/report/suite_files.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/files.h>

namespace edgefuse::detail {
namespace {

constexpr double kColumnWidth = 18;

// A string cell is never a formula, whatever it begins with.
lxw_error write_cell(lxw_worksheet* sheet, size_t row, size_t column, const Scalar& cell) {
  if (const auto* text = std::get_if<std::string>(&cell))
    return worksheet_write_string(sheet, row, column, valid_utf8(*text).c_str(), nullptr);
  if (const auto* flag = std::get_if<bool>(&cell))
    return worksheet_write_boolean(sheet, row, column, *flag ? 1 : 0, nullptr);
  if (const auto* count = std::get_if<int64_t>(&cell))
    return worksheet_write_number(sheet, row, column, static_cast<double>(*count), nullptr);
  if (const auto* figure = std::get_if<double>(&cell))
    return worksheet_write_number(sheet, row, column, *figure, nullptr);
  return LXW_NO_ERROR;
}

}  // namespace

void check_xlsx_support() {}

void write_xlsx(const std::vector<Fields>& records, const std::filesystem::path& file) {
  replace_file(file, [&](const std::filesystem::path& partial) {
    lxw_workbook* book = workbook_new(partial.c_str());
    if (book == nullptr) throw std::bad_alloc();
    lxw_worksheet* sheet = workbook_add_worksheet(book, "bench");
    lxw_error first_error = LXW_NO_ERROR;
    const auto note = [&](lxw_error error) {
      if (first_error == LXW_NO_ERROR) first_error = error;
    };
    for (size_t row = 0; row < records.size(); ++row) {
      for (size_t column = 0; column < records[row].size(); ++column) {
        const auto& [name, cell] = records[row][column];
        if (row == 0) {
          note(write_cell(sheet, 0, column, name));
          note(worksheet_set_column(sheet, column, column, kColumnWidth, nullptr));
        }
        note(write_cell(sheet, row + 1, column, cell));
      }
    }
    worksheet_freeze_panes(sheet, 1, 1);
    note(workbook_close(book));
    if (first_error != LXW_NO_ERROR)
      fail("cannot write {}: {}", file.string(), lxw_strerror(first_error));
  });
}

}  // namespace edgefuse::detail
