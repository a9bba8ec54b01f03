#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include <fmt/format.h>

#include <edgefuse/core/io/text.h>
#include <edgefuse/train/report/svg_chart.h>

namespace edgefuse::detail {
namespace {

constexpr double kWidth = 900;
constexpr double kLineHeight = 22;
constexpr double kLineChartHeight = 330;

// Okabe and Ito's, which colour-blind readers can tell apart.
const char* colour(size_t number) {
  constexpr const char* kColours[] = {"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                      "#56b4e9", "#d55e00", "#000000", "#f0e442"};
  return kColours[number % std::size(kColours)];
}

std::string label(double x, double y, std::string_view text, const char* anchor = "start") {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\">{}</text>\n", x, y, anchor,
                     escape_markup(text));
}

std::string box(double x, double y, double width, double height, const char* fill) {
  return fmt::format(
      "<rect x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\" fill=\"{}\"/>\n", x, y,
      width, height, fill);
}

std::string key(double x, double y, size_t number, const std::string& name) {
  return box(x, y - 10, 11, 11, colour(number)) + label(x + 16, y, name);
}

std::string figure(const std::string& title, double height, const std::string& body) {
  return fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} "
      "{1}\" "
      "font-family=\"sans-serif\" font-size=\"13\" role=\"img\"><title>{2}</title>\n"
      "{3}<g font-weight=\"bold\">{4}</g>{5}</svg>\n",
      kWidth, height, escape_markup(title), box(0, 0, kWidth, height, "white"), label(4, 18, title),
      body);
}

/// Maps a range of values, widened to round numbers, onto one of pixels.
class Axis {
 public:
  Axis(double least, double most, double least_step, double from, double to)
      : from_(from), to_(to) {
    if (most <= least) most = least + 1;
    const double rough = std::max((most - least) / 6, least_step);
    step_ = std::pow(10, std::floor(std::log10(rough)));
    step_ *= rough <= step_ ? 1 : rough <= 2 * step_ ? 2 : rough <= 5 * step_ ? 5 : 10;
    first_ = std::floor(least / step_);
    steps_ = std::ceil(most / step_) - first_;
  }

  double operator()(double value) const {
    return from_ + (to_ - from_) * (value / step_ - first_) / steps_;
  }

  std::vector<double> ticks() const {
    std::vector<double> values(static_cast<size_t>(steps_) + 1);
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = (first_ + static_cast<double>(i)) * step_;
    return values;
  }

 private:
  double from_, to_, step_ = 1, first_ = 0, steps_ = 1;
};

}  // namespace

std::string escape_markup(std::string_view text) {
  std::string escaped;
  for (const char letter : on_one_line(text)) {
    const bool special = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    special ? escaped += fmt::format("&#{};", int{letter}) : escaped += letter;
  }
  return escaped;
}

std::string to_svg(const LineChart& chart) {
  constexpr double kLeft = 70, kRight = 660, kTop = 40, kBottom = 280;
  const auto height_of = [&](double value) {
    return chart.logarithmic ? std::log10(value) : value;
  };
  double least = std::numeric_limits<double>::max();
  double most = -least;
  size_t longest = 1;
  for (const Series& line : chart.lines) {
    longest = std::max(longest, line.values.size());
    for (const double value : line.values) {
      if (!std::isfinite(height_of(value))) continue;
      least = std::min(least, height_of(value));
      most = std::max(most, height_of(value));
    }
  }
  if (least > most) least = most = 0;
  const Axis x(chart.first_x, chart.first_x + static_cast<double>(longest) - 1, 1, kLeft, kRight);
  const Axis y(least, most, chart.logarithmic ? 1 : 1e-9, kBottom, kTop);

  std::string body = label((kLeft + kRight) / 2, kBottom + 38, chart.x_label, "middle");
  for (const double tick : x.ticks())
    body += label(x(tick), kBottom + 18, fmt::format("{:g}", tick), "middle");
  for (const double tick : y.ticks()) {
    body += box(kLeft, y(tick), kRight - kLeft, 1, "#ddd") +
            label(kLeft - 6, y(tick) + 4,
                  fmt::format("{:g}", chart.logarithmic ? std::pow(10, tick) : tick), "end");
  }
  for (const auto& [place, name] : chart.marks)
    body +=
        box(x(place), kTop, 1, kBottom - kTop, "#555") + label(x(place), kTop - 4, name, "middle");
  double key_y = kTop;
  for (size_t number = 0; number < chart.lines.size(); ++number, key_y += kLineHeight) {
    const auto& [name, values] = chart.lines[number];
    std::string points;
    for (size_t i = 0; i < values.size(); ++i) {
      if (!std::isfinite(height_of(values[i]))) continue;
      points += fmt::format("{:.1f},{:.1f} ", x(chart.first_x + static_cast<double>(i)),
                            y(height_of(values[i])));
    }
    body +=
        fmt::format("<polyline points=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"1.5\"/>\n",
                    points, colour(number)) +
        key(kRight + 20, key_y + 10, number, name);
  }
  return figure(chart.title, std::max(kLineChartHeight, key_y + 10), body);
}

std::string to_svg(const std::vector<LineChart>& charts) {
  std::string body;
  double y = 0;
  for (const LineChart& chart : charts) {
    body += fmt::format("<g transform=\"translate(0 {})\">{}</g>\n", y, to_svg(chart));
    y += kLineChartHeight;
  }
  return figure("", y, body);
}

std::string to_svg(const BarChart& chart) {
  constexpr double kLeft = 210, kLongest = 380, kKeyWidth = 130;
  double longest = 1e-12;
  for (const BarChart::Bar& bar : chart.bars)
    longest = std::max(longest, std::accumulate(bar.parts.begin(), bar.parts.end(), 0.0));
  std::string body;
  for (size_t part = 0; part < chart.part_names.size(); ++part)
    body += key(kLeft + kKeyWidth * static_cast<double>(part), 40, part, chart.part_names[part]);
  double y = 52;
  for (const BarChart::Bar& bar : chart.bars) {
    double x = kLeft;
    for (size_t part = 0; part < bar.parts.size(); ++part) {
      const double width = kLongest * bar.parts[part] / longest;
      body += box(x, y, width, kLineHeight - 6, colour(part));
      x += width;
    }
    body += label(kLeft - 6, y + 12, bar.label, "end") + label(x + 6, y + 12, bar.note);
    y += kLineHeight;
  }
  return figure(chart.title, y + 8, body);
}

}  // namespace edgefuse::detail
