#include "compiler/cuda/sim/host_compiler.h"

#include <fmt/format.h>
#include <llvm/Support/Program.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "compiler/errors.h"
#include "graph/error.h"
#include "graph/files.h"

namespace strain::compiler::cuda {
namespace {

constexpr std::string_view builtins =
#include "builtins.cuh.inc"
    ;

/// It has no name in any folder, so a process that is killed leaves nothing behind.
class MemoryFile {
 public:
  MemoryFile() : descriptor_(memfd_create("strain", 0)) {
    if (descriptor_ < 0) throw EnvironmentError("cannot make a file in memory");
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  /// A child process inherits it under the same path.
  std::string path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }
  std::string read() const { return (std::ostringstream() << std::ifstream(path()).rdbuf()).str(); }

 private:
  int descriptor_;
};

}  // namespace

std::string compile_for_simulation(const std::string& source) {
  const MemoryFile input;
  const MemoryFile object;
  const MemoryFile log;
  std::ofstream(input.path()) << builtins << "#line 1 \"kernels.cu\"\n" << source;
  const char* chosen = std::getenv("STRAIN_CLANG");
  const std::string clang =
      chosen != nullptr && *chosen != 0 ? chosen : built_in_path(STRAIN_CLANG);

  // Every check is a call, which lets the simulator see each access before the sanitizer does.
  const std::vector<llvm::StringRef> words = {clang,
                                              "--no-default-config",
                                              "-nostdinc",
                                              "-x",
                                              "c++",
                                              "-std=c++17",
                                              "-O0",
                                              "-gline-tables-only",
                                              "-fno-omit-frame-pointer",
                                              "-w",
                                              "-fPIC",
                                              "-fno-exceptions",
                                              "-fno-asynchronous-unwind-tables",
                                              "-ffp-contract=off",
                                              "-fsanitize=address",
                                              "-fno-sanitize-ignorelist",
                                              "-fno-sanitize-address-use-after-scope",
                                              "-mllvm=-asan-instrumentation-with-call-threshold=0",
                                              "-mllvm=-asan-memory-access-callback-prefix=simt_",
                                              "-mllvm=-asan-opt-same-temp=0",
                                              "-mllvm=-asan-stack=0",
                                              "-mllvm=-asan-globals=0",
                                              "-mllvm=-asan-constructor-kind=none",
                                              "-c",
                                              "-",
                                              "-o",
                                              "-"};
  const std::array paths = {input.path(), object.path(), log.path()};
  std::string why;
  const int status = llvm::sys::ExecuteAndWait(clang, words, std::nullopt,
                                               {paths[0], paths[1], paths[2]}, 0, 0, &why);
  if (status < 0) {
    throw EnvironmentError(
        fmt::format("cuda-sim cannot run {}: {}. Set STRAIN_CLANG to Clang 21", clang, why));
  }
  if (status != 0) throw Error("the kernels do not compile for the host\n" + log.read());
  return object.read();
}

}  // namespace strain::compiler::cuda
