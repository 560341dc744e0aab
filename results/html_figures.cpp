// Each check's figures, against their limits and the fleet.
#include <algorithm>

#include "results/html_pieces.hpp"

namespace requal::html {
namespace {

// From 0 on the left. What a limit rules out is shaded, a part is a dot, and the fleet a triangle.
Html gauge(const FigureView& figure) {
  constexpr double kBarWidth = 160;
  const auto x_of = [&](double value) {
    return 6 + ((kBarWidth - 22) * std::clamp(value / figure.scale, 0.0, 1.0));
  };
  std::string svg = fmt::format(
      R"(<svg class="gauge" viewBox="0 0 {0} 20" aria-hidden="true"><path class="track" d="M0 12H{0}"/>)",
      kBarWidth);
  const auto rule_out = [&](double limit, double edge) {
    svg += fmt::format(
        R"(<path class="out" d="M{0:.1f} 7H{1}v10H{0:.1f}z"/><path class="limit" d="M{0:.1f} 4v16"/>)",
        x_of(limit), edge);
  };
  if (figure.floor) {
    rule_out(*figure.floor, 0);
  }
  if (figure.ceiling) {
    rule_out(*figure.ceiling, kBarWidth);
  }
  for (const PartFigure& part : figure.parts) {
    if (part.fleet) {
      svg +=
          fmt::format(R"(<path class="fleet" d="M{:.1f} 7l-4 -7h8z"/>)", x_of(part.fleet->median));
    }
    if (part.value) {
      svg += fmt::format(R"(<circle class="{}" cx="{:.1f}" cy="12" r="3.5"/>)", name_of(part.grade),
                         x_of(*part.value));
    }
  }
  return {svg + "</svg>"};
}

Html measured(const FigureView& figure) {
  Html amiss;
  for (const PartFigure& part : figure.parts) {
    if (part.grade > Grade::met) {
      amiss += element("small", element("b", text(part.part)) + text(part.text),
                       "note " + name_of(part.grade));
    }
  }
  if (amiss.markup.empty() && !figure.worst.empty()) {
    amiss = note((figure.aim == Aim::higher ? "lowest: " : "highest: ") + figure.worst);
  }
  return text(figure.measured) + amiss;
}

Html key_figures(const CheckView& check) {
  const Html none = element("span", text("none"), "faint");
  Html rows;
  for (const FigureView& figure : check.figures) {
    if (figure.is_key) {
      const bool has_a_yardstick = figure.floor || figure.ceiling || !figure.fleet.empty();
      rows += row({text(figure.name), measured(figure), has_a_yardstick ? gauge(figure) : Html{},
                   figure.expected.empty() ? none : text(figure.expected) + note(figure.source),
                   figure.fleet.empty() ? none : text(figure.fleet),
                   figure.grade == Grade::unjudged ? Html{} : word(name_of(figure.grade))});
    }
  }
  if (rows.markup.empty()) {
    return rows;
  }
  return element("div", table({"Figure", "Measured", "From 0", "Limit", "Fleet", "Result"}, rows),
                 "figures");
}

Html every_value(const CheckView& check) {
  Strings headings{"Figure", "Expected"};
  constexpr ptrdiff_t kLabels = 2;
  for (const FigureView& figure : check.figures) {
    for (const PartFigure& part : figure.parts) {
      if (std::find(headings.begin() + kLabels, headings.end(), part.part) == headings.end()) {
        headings.push_back(part.part);
      }
    }
  }
  Html rows;
  for (const FigureView& figure : check.figures) {
    Html cells = element("td", text(figure.name)) + element("td", text(figure.expected));
    for (auto name = headings.begin() + kLabels; name != headings.end(); ++name) {
      const auto part = std::ranges::find(figure.parts, *name, &PartFigure::part);
      const PartFigure each = part != figure.parts.end() ? *part : PartFigure{};
      cells += element(
          "td", text(each.text) +
                    (each.grade > Grade::met ? Html{" "} + word(name_of(each.grade)) : Html{}));
    }
    rows += element("tr", cells);
  }
  return check.figures.empty() ? Html{} : details("Every value", scrolling(table(headings, rows)));
}

Html raw_output(const CheckView& check) {
  Html links;
  for (const std::string& path : check.raw_files) {
    links += Html{fmt::format("<a href=\"./{0}\">{0}</a> \n", text(path).markup)};
  }
  return links.markup.empty() ? links : details("Raw output", element("p", links, "files"));
}

}  // namespace

Html figures(const RunView& view) {
  Html content;
  bool has_gauges = false;
  for (const CheckView& check : view.checks) {
    const Html key = key_figures(check);
    has_gauges = has_gauges || !key.markup.empty();
    const Html rest =
        every_value(check) + raw_output(check) +
        (check.has_more_figures ? element("p", text("The rest is in ocp.jsonl.")) : Html{});
    if (!rest.markup.empty()) {
      content += element("section", element("h3", text(check.name)) + key + rest,
                         key.markup.empty() ? "check folded" : "check");
    }
  }
  if (content.markup.empty()) {
    return element("p", text("Nothing was measured."));
  }
  if (!has_gauges) {
    return content;
  }
  return element("p",
                 text("A dot is a part, the shaded side of a line is beyond its limit, and a "
                      "triangle is the fleet. " +
                      view.fleet_note),
                 "faint") +
         content;
}

}  // namespace requal::html
