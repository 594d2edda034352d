strain_library(strain_reports
  SOURCES campaign_report.cpp escaping.cpp finding.cpp formats.cpp json.cpp junit.cpp markdown.cpp
          program_report.cpp sarif.cpp text.cpp html/charts.cpp html/drawing.cpp html/page.cpp
  PUBLIC strain_graph nlohmann_json::nlohmann_json)
strain_embed(strain_reports "${CMAKE_CURRENT_SOURCE_DIR}/html/page.css")
