#include "oracle/allowances.h"

#include "oracle/oracle.h"

namespace strain {
namespace {

/// Large tensors get fewer runs, which would take minutes.
constexpr size_t most_bytes_for_all_rounds = 1 << 20;

Allowance allowance_of(const Envelope& envelope, const TensorView& view) {
  if (std::ssize(envelope.center) != element_count(view.shape)) return {};
  return {envelope.center, envelope.tolerances(view.dtype)};
}

CallAllowance allowance_of(CallExpectation call) {
  if (!call.unpredictable.empty()) throw InputError("it cannot be judged: " + call.unpredictable);
  if (call.refusal) throw InputError(call.refusal->what());
  CallAllowance allowed{std::move(call.eager)};
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    const auto* view = std::get_if<TensorView>(&allowed.eager.outputs[i]);
    allowed.outputs.push_back(view != nullptr ? allowance_of(call.outputs[i], *view) : Allowance());
  }
  for (int i = 0; i < std::ssize(call.storages); ++i) {
    const TensorView flat{call.storage_dtypes[i], {std::ssize(call.storages[i].center)}, {1}, 0, i};
    allowed.storages.push_back(allowance_of(call.storages[i], flat));
  }
  return allowed;
}

}  // namespace

std::vector<CallAllowance> allowances_of(Graph graph, const Inputs& inputs) {
  Expectations expected = expect(graph, inputs);
  size_t bytes = 0;
  for (const Bytes& storage : expected.at(0).eager.storages) bytes += storage.size();
  int64_t runs =
      runs_for(bytes > most_bytes_for_all_rounds ? Rigor::Quick : Rigor::Thorough, expected);
  for (int round = 1; runs > 0; ++round) runs -= add_round(expected, graph, inputs, round);
  std::vector<CallAllowance> allowances;
  for (CallExpectation& call : expected) allowances.push_back(allowance_of(std::move(call)));
  return allowances;
}

}  // namespace strain
