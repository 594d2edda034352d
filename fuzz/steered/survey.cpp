#include "fuzz/steered/survey.h"

#include "graph/files.h"

namespace strain {

std::vector<Places> reach_of_files(Checker& checker,
                                   const std::vector<std::filesystem::path>& files) {
  Target& target = checker.target();
  if (!target.info().requests.contains("reachable")) {
    throw InputError(target.options().name +
                     " cannot tell what a graph reaches. Our own compiler can, and so can "
                     "Inductor with Python 3.12 or later");
  }
  std::vector<Places> reached;
  std::vector<Test> batch;
  for (const std::filesystem::path& file : files) {
    OrDeath<PreparedTest> prepared = checker.reference().prepare(load_graph(file));
    if (const auto* death = std::get_if<Death>(&prepared))
      throw InputError(verdict_on_reference(*death).reason).in_file(file);
    batch.push_back(std::get<PreparedTest>(std::move(prepared)).test);
    if (batch.size() < target.info().batch && &file != &files.back()) continue;
    for (Observation& seen : target.observe(std::exchange(batch, {}), {.reach = true}))
      reached.push_back(std::move(seen.reach.places));
  }
  return reached;
}

}  // namespace strain
