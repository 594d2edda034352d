#include "oracle/expectation.h"

#include <algorithm>

namespace strain {
namespace {

void merge_each(std::vector<Envelope>& into, const std::vector<Envelope>& from) {
  for (size_t i = 0; i < std::min(into.size(), from.size()); ++i) into[i].merge(from[i]);
}

}  // namespace

void CallExpectation::merge(const CallExpectation& other) {
  merge_each(outputs, other.outputs);
  merge_each(storages, other.storages);
  merge_each(gradients, other.gradients);
  if (unpredictable.empty()) unpredictable = other.unpredictable;
}

}  // namespace strain
