#include "targets/cuda/folder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "graph/edits.h"
#include "graph/files.h"
#include "graph/printer.h"
#include "graph/safetensors.h"

namespace strain {
namespace {

namespace fs = std::filesystem;

/// nvcc takes a second to start, and units are compiled in parallel.
constexpr size_t modules_per_unit = 16;

/// The text of a case's plan, and the bytes that its lines consume in order.
class PlanWriter {
 public:
  void write_call(size_t call, const Test& test, const std::string& script,
                  const CallResult& compiled, const CallAllowance& allowed) {
    const std::vector<Buffer>& parameters = test.inputs.parameters.storages;
    text += fmt::format("call {}\n", call == 0 ? 0 : parameters.size());
    if (call == 0) write_inputs(parameters);
    write_inputs(test.inputs.calls[call].storages);
    for (size_t i = allowed.storages.size(); i < compiled.storages.size(); ++i)
      text += fmt::format("result {}\n", compiled.storages[i].size());
    if (!script.empty()) text += script + "run\n";

    for (size_t i = 0; i < allowed.outputs.size(); ++i) {
      const auto* wanted = std::get_if<TensorView>(&allowed.eager.outputs[i]);
      const auto* got = std::get_if<TensorView>(&compiled.outputs.at(i));
      if (wanted == nullptr) continue;
      if (got == nullptr || got->shape != wanted->shape || got->dtype != wanted->dtype) {
        text += fmt::format("misshapen output-{}\n", i);
      } else {
        expect(fmt::format("output-{}", i), *got, *wanted, allowed.outputs[i], allowed.eager);
      }
    }
    for (const Value& input : allowed.eager.inputs) {
      const auto* view = std::get_if<TensorView>(&input);
      if (view != nullptr) dtypes_[view->storage] = view->dtype;
    }
    for (int i = 0; i < std::ssize(allowed.storages); ++i) {
      const TensorView flat{dtypes_[i], {std::ssize(allowed.storages[i].centers)}, {1}, 0, i};
      if (flat.shape[0] == 0) text += fmt::format("unchanged {}\n", i);
      expect(fmt::format("storage-{}", i), flat, flat, allowed.storages[i], allowed.eager);
    }
  }

  std::string text;
  std::string data;

 private:
  template <typename T>
  void append(const std::vector<T>& items) {
    data.append(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T));
  }

  void write_inputs(const std::vector<Buffer>& storages) {
    for (const Bytes& storage : storages) {
      text += fmt::format("input {}\n", storage.size());
      append(storage);
    }
  }

  void expect(const std::string& name, const TensorView& got, const TensorView& wanted,
              const Allowance& allowance, const CallResult& eager) {
    if (allowance.centers.empty()) return;
    text += fmt::format("expect {} {} {} {}", name, name_of(got.dtype), got.storage, got.offset);
    for (size_t d = 0; d < got.shape.size(); ++d)
      text += fmt::format(" {} {}", got.shape[d], got.strides[d]);
    text += "\n";
    append(packed_elements(wanted, eager.storages[wanted.storage]).bytes());
    append(allowance.centers);
    append(allowance.tolerances);
  }

  std::map<int, DType> dtypes_;
};

/// It goes into source code, plans and shell commands.
std::string safe_name(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return c >= 0x80 || (std::isalnum(c) == 0 && c != '-'); }, '_');
  return name.empty() || name[0] == '-' ? "_" + name : name;
}

}  // namespace

CudaFolder::CudaFolder(fs::path path, bool force)
    : path_(std::move(path)), writer_(Writer::of_folder("export of CUDA kernels", force)) {
  writer_.claim_folder(path_);
}

void CudaFolder::add(const std::string& name, const Test& test, const Launches& launches,
                     const std::vector<CallAllowance>& allowed) {
  std::string unique = safe_name(name);
  for (int copy = 2; !names_.insert(unique).second; ++copy)
    unique = fmt::format("{}_{}", safe_name(name), copy);
  const fs::path folder = fs::path("cases") / unique;

  PlanWriter plan;
  for (size_t call = 0; call < allowed.size(); ++call)
    plan.write_call(call, test, launches.scripts.at(call), launches.outcome.calls.at(call),
                    allowed[call]);
  files_[folder / "plan.txt"] = plan.text;
  files_[folder / "data.bin"] = plan.data;
  Graph graph = test.graph;
  drop_unused_recordings(graph);
  if (!graph.recordings.empty()) {
    graph.recordings_file = "case.recordings";
    files_[folder / graph.recordings_file] = print_safetensors(graph.recordings);
  }
  files_[folder / "case.graph"] = print_graph(graph);
  const Bytes frame = encode_message(request_about("run", test, GraphForm::Structure));
  files_[folder / "eager.bin"] = {reinterpret_cast<const char*>(frame.data()), frame.size()};

  for (size_t number = 0; number < launches.modules.size(); ++number) {
    const auto& [source, kernels] = launches.modules[number];
    files_[folder / fmt::format("kernels{}.cu", number)] = source;
    std::string lines =
        fmt::format("\nnamespace module{} {{\n#include \"../cases/{}/kernels{}.cu\"\n",
                    inclusions_.size(), unique, number);
    for (const std::string& kernel : kernels)
      lines += fmt::format("ADD_KERNEL(\"{} {}\", {});\n", unique, number, kernel);
    inclusions_.push_back(lines + "}\n");
  }
}

void CudaFolder::finish() {
  const auto copy_from_checkout = [&](const fs::path& from, const fs::path& to) {
    files_[to] = read_file(source_folder() / from);
  };
  for (size_t first = 0; first < inclusions_.size(); first += modules_per_unit) {
    const auto part = std::span(inclusions_)
                          .subspan(first, std::min(modules_per_unit, inclusions_.size() - first));
    files_[fmt::format("units/unit{}.cu", first / modules_per_unit)] =
        fmt::format("#include \"../checker/kernels.h\"\n{}", fmt::join(part, ""));
  }
  for (const fs::directory_entry& file :
       fs::directory_iterator(source_folder() / "targets/cuda/checker")) {
    if (file.is_regular_file()) copy_from_checkout(file, "checker" / file.path().filename());
  }
  for (const char* module :
       {"__init__", "errors", "protocol", "language/__init__", "language/blocks", "language/dtypes",
        "language/expressions", "language/graph", "language/source", "language/tensors",
        "language/writer"}) {
    const std::string file = fmt::format("strain_torch/{}.py", module);
    copy_from_checkout("targets/python/" + file, "checker/" + file);
  }
  copy_from_checkout("targets/cuda/check.sh", "check.sh");
  writer_.write_folder(path_, files_);
  fs::permissions(path_ / "check.sh",
                  fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec,
                  fs::perm_options::add);
}

}  // namespace strain
