#include "fuzz/cli/examples.h"

#include <fmt/format.h>

#include <array>

namespace strain::cli {
namespace {

struct Example {
  std::string_view words;
  /// Whether the program's own help shows it too.
  bool is_headline = false;
};

constexpr std::array<Example, 30> examples = {{
    {"fuzz --time 10s --fault tail-store", true},
    {"fuzz --target inductor --time 30m --out nightly", true},
    {"fuzz --target inductor --time 30m --seed 7 --shard 2/4 --out shard-2"},
    {"fuzz --target inductor --time 2h --ray auto --out nightly"},
    {"gen --seed 1 --count 20 --only softmax,f16 --out graphs"},
    {"run nightly/findings/001/reduced.graph --target inductor", true},
    {"run model.py --python venv/bin/python -- --epochs 1", true},
    {"reduce model.py -o small.graph", true},
    {"replay corpus --target inductor", true},
    {"replay small.graph --python old/bin/python --python new/bin/python"},
    {"report nightly"},
    {"report nightly --as junit -o results.xml"},
    {"merge shard-1 shard-2 shard-3 shard-4 --out nightly"},
    {"accept nightly/findings/001 --link https://example.org/issues/1"},
    {"mark nightly/findings/001 --reported https://example.org/issues/1"},
    {"mark nightly/findings/002 --duplicate-of 001"},
    {"mark nightly/findings/003 --wont-fix --note 'strides are not promised'"},
    {"split nightly/findings/001/reduced-2.graph"},
    {"bisect nightly/findings/001/reduced.graph"},
    {"fuzz --target inductor --time 2h --from model.py --out nightly"},
    {"coverage nightly"},
    {"import model.py -o model.graph"},
    {"export small.graph --as python -o reproducer.py"},
    {"export small.graph --as mlir -o module.mlir"},
    {"compile small.graph --emit cuda"},
    {"prune guided-campaign"},
    {"coverage guided-campaign --out annotated"},
    {"install iree"},
    {"doctor"},
    {"doctor --target inductor --json"},
}};

}  // namespace

std::string examples_of(std::string_view command) {
  std::string text = "Examples:\n";
  for (const auto& [words, is_headline] : examples) {
    if (command.empty() ? is_headline : words.substr(0, words.find(' ')) == command)
      text += fmt::format("  strain {}\n", words);
  }
  return text +
         "\nExit status: 0 nothing new, 1 a finding, 2 bad usage or input, 3 a broken "
         "environment,\n"
         "4 no verdict";
}

}  // namespace strain::cli
