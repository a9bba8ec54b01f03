#pragma once

#include <string>
#include <string_view>
#include <vector>

// Each chart is one <svg> element, fit for a file of its own or for a page.

namespace edgefuse::detail {

/// As text in HTML or SVG, or in a quoted attribute.
std::string escape_markup(std::string_view text);

struct Series {
  std::string name;
  std::vector<double> values;
};

struct LineChart {
  std::string title;
  std::string x_label;
  std::vector<Series> lines;
  double first_x = 1;  ///< Each line's next value is one further on.
  bool logarithmic = false;
  std::vector<std::pair<double, std::string>> marks;  ///< Vertical lines, by x, and their labels.
};
std::string to_svg(const LineChart& chart);
/// One below another. Each may have up to 12 lines.
std::string to_svg(const std::vector<LineChart>& charts);

struct BarChart {
  struct Bar {
    std::string label;
    std::vector<double> parts;  ///< Lengths, laid end to end.
    std::string note;
  };
  std::string title;
  std::vector<std::string> part_names;
  std::vector<Bar> bars;
};
std::string to_svg(const BarChart& chart);

}  // namespace edgefuse::detail
