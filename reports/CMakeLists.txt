strain_library(strain_reports
  SOURCES finding.cpp json.cpp text.cpp
  PUBLIC strain_graph nlohmann_json::nlohmann_json)
