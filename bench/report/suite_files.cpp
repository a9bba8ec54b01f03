#include <algorithm>

#include <fmt/ranges.h>

#include <edgefuse/bench/report/suite_fields.h>
#include <edgefuse/bench/report/suite_files.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/text/csv_writer.h>

namespace edgefuse {
namespace {

std::string extension_of(const std::filesystem::path& file) {
  return detail::lowercase(file.extension().string());
}

}  // namespace

void detail::check_report_file(const std::filesystem::path& file) {
  const std::string extension = extension_of(file);
  if (extension == ".xlsx") {
    check_xlsx_support();
  } else if (extension != ".json" && extension != ".csv" && extension != ".html") {
    fail("cannot write the report {}: its name must end in .json, .csv, .xlsx or .html",
         file.string());
  }
  check_writable(file);
}

void save_report(const std::vector<SuiteCase>& cases, const std::filesystem::path& file) {
  detail::check_report_file(file);
  std::vector<detail::Fields> records(cases.size());
  std::ranges::transform(cases, records.begin(), detail::fields_of);
  const std::string extension = extension_of(file);
  if (extension == ".xlsx") {
    detail::write_xlsx(records, file);
  } else if (extension == ".json") {
    std::vector<std::string> lines(cases.size());
    std::ranges::transform(cases, lines.begin(), detail::json_line);
    detail::write_file_atomically(file, fmt::format("[\n{}\n]\n", fmt::join(lines, ",\n")));
  } else {
    detail::write_file_atomically(
        file, extension == ".csv" ? detail::csv_of(records) : detail::html_report(cases));
  }
}

void save_step_times(const std::vector<SuiteCase>& cases, const std::filesystem::path& file) {
  std::string text = "workload,mode,precision,prune,step,milliseconds\n";
  for (const SuiteCase& result : cases) {
    if (!result.cost) continue;
    const CompileOptions& how = result.options.compile;
    int64_t step = 0;
    for (const double time : result.cost->times.milliseconds) {
      detail::append_csv_row(text, {result.workload, to_string(how.mode),
                                    to_string(result.precision), how.prune, ++step, time});
    }
  }
  detail::write_file_atomically(file, text);
}

}  // namespace edgefuse
