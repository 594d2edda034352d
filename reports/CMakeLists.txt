find_package(inja 3.5 REQUIRED)
find_package(pugixml REQUIRED)

strain_library(strain_reports
  SOURCES campaign_report.cpp escaping.cpp finding.cpp formats.cpp json.cpp junit.cpp markdown.cpp
          program_report.cpp sarif.cpp text.cpp
          html/charts.cpp html/drawing.cpp html/page.cpp html/templates.cpp
  PUBLIC strain_graph nlohmann_json::nlohmann_json
  PRIVATE pantor::inja pugixml::pugixml)
strain_precompile(strain_reports nlohmann/json.hpp)
set(templates campaign.html finding.html page.css page.html profile.html verdict.html)
list(TRANSFORM templates PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/html/templates/")
strain_embed(strain_reports ${templates})
