#include <edgefuse/bench/report/suite_files.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {

void check_xlsx_support() {
  fail(
      "cannot write .xlsx: edgefuse was built without libxlsxwriter. A spreadsheet opens .csv too");
}

void write_xlsx(const std::vector<Fields>& /*records*/, const std::filesystem::path& /*file*/) {
  check_xlsx_support();
}

}  // namespace edgefuse::detail
