#include "reports/html/templates.h"

#include <inja/inja.hpp>

#include "graph/printable.h"

namespace strain {
namespace {

/// Each comes after those that it includes or extends.
constexpr auto sources = std::to_array<std::pair<const char*, const char*>>({
    {
        "page.css",
#include "page.css.inc"
    },
    {
        "page.html",
#include "page.html.inc"
    },
    {
        "profile.html",
#include "profile.html.inc"
    },
    {
        "finding.html",
#include "finding.html.inc"
    },
    {
        "campaign.html",
#include "campaign.html.inc"
    },
    {
        "verdict.html",
#include "verdict.html.inc"
    },
});

void make_printable(nlohmann::json& json) {
  if (json.is_string()) json = printable(json.get<std::string>());
  if (json.is_structured()) std::ranges::for_each(json, make_printable);
}

}  // namespace

std::string render_page(const std::string& name, nlohmann::json data) {
  inja::Environment environment;
  environment.set_html_autoescape(true);
  environment.set_search_included_templates_in_files(false);
  inja::Template page;
  for (const auto& [file, text] : sources) {
    const inja::Template parsed = environment.parse(text);
    environment.include_template(file, parsed);
    if (file == name) page = parsed;
  }
  make_printable(data);
  return environment.render(page, data);
}

}  // namespace strain
