#pragma once

#include <edgefuse/bench/suite.h>
#include <edgefuse/core/io/json.h>

namespace edgefuse::detail {

/// Throws unless save_report() could write that file: for a check ahead of long work.
void check_report_file(const std::filesystem::path& file);

/// One page that needs no other file, and runs no script.
std::string html_report(const std::vector<SuiteCase>& cases);

// The linker takes these two from xlsx.cpp or from no_xlsx.cpp.

/// Throws if this build cannot write workbooks.
void check_xlsx_support();
/// One sheet of records that have the same fields, under their names.
void write_xlsx(const std::vector<Fields>& records, const std::filesystem::path& file);

}  // namespace edgefuse::detail
