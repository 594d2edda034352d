// The pages in templates/. All markup is theirs, and every value that they show is escaped.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace strain {

/// `name` is a template's file name.
std::string render_page(const std::string& name, nlohmann::json data);

}  // namespace strain
