#pragma once

#include <edgefuse/bench/suite.h>
#include <edgefuse/profile/report/text_table.h>

namespace edgefuse::detail {

/// The cases as people read them, in a terminal or on a page.
struct SuiteTables {
  struct Table {
    std::string caption;
    std::vector<TextColumn> columns;
    std::vector<std::vector<std::string>> rows;
  };
  std::string setting;
  std::vector<Table> tables;
  std::vector<std::string> problems;  ///< Failed checks, and cases that did not fit.
};

SuiteTables tables_of(const std::vector<SuiteCase>& cases);

}  // namespace edgefuse::detail
