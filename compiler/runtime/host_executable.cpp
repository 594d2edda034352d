#include <cstring>

#include "compiler/errors.h"
#include "compiler/runtime/arena.h"
#include "compiler/runtime/band.h"
#include "compiler/runtime/executable.h"

namespace strain::compiler {
namespace {

class HostExecutable : public Executable {
 public:
  HostExecutable(LoopProgram program, std::unique_ptr<Kernels> kernels, const Options& options)
      : program_(std::move(program)),
        kernels_(std::move(kernels)),
        threads_(std::max(options.threads, 1)),
        thresholds_(options.thresholds),
        lifetimes_(lifetimes_of(program_)),
        bands_(bands_of(program_, lifetimes_)) {}

  const Signature& signature() const override { return program_.signature; }

  std::vector<Allocation> run(std::span<const std::span<std::byte>> inputs,
                              std::span<const int64_t> symbols, std::span<const double> reals,
                              std::optional<std::byte> fill) override {
    std::vector<std::byte*> buffers(program_.buffers.size());
    std::vector<size_t> buffer_bytes(buffers.size());
    const auto bind = [&](size_t id, std::span<std::byte> bytes) {
      buffers[id] = bytes.data();
      buffer_bytes[id] = bytes.size();
      if (fill && id >= inputs.size())
        std::memset(bytes.data(), std::to_integer<int>(*fill), bytes.size());
    };
    for (size_t id = 0; id < inputs.size(); ++id) bind(id, inputs[id]);
    std::vector<Allocation> results;
    for (size_t id = 0; id < buffers.size(); ++id) {
      const Buffer& buffer = program_.buffers[id];
      if (buffer.role != Buffer::Role::Result) continue;
      bind(
          id,
          results.emplace_back(evaluate(buffer.elements, symbols) * size_of(buffer.dtype)).bytes());
    }

    Arena arena(program_, symbols, arena_memory_);
    const BandRunner runner{
        program_, *kernels_, {buffers, buffer_bytes, symbols, reals}, threads_, thresholds_};
    for (const Band& band : bands_) {
      for (const int id : lifetimes_.born[band.first]) bind(id, arena.acquire(id));
      require(runner.run(band), "an index or a size is out of range");
      for (const int id : lifetimes_.dying[band.end - 1]) arena.release(id);
    }
    return results;
  }

 private:
  LoopProgram program_;
  std::unique_ptr<Kernels> kernels_;
  int threads_;
  Thresholds thresholds_;
  Lifetimes lifetimes_;
  std::vector<Band> bands_;
  Allocation arena_memory_{0};
};

}  // namespace

std::unique_ptr<Executable> make_host_executable(LoopProgram program,
                                                 std::unique_ptr<Kernels> kernels,
                                                 const Options& options) {
  return std::make_unique<HostExecutable>(std::move(program), std::move(kernels), options);
}

}  // namespace strain::compiler
