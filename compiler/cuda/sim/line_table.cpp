#include "compiler/cuda/sim/line_table.h"

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/Object/ELFObjectFile.h>

namespace strain::compiler::cuda {

std::optional<int> calling_line(std::string_view object, std::string_view kernel, uintptr_t start,
                                std::span<const uintptr_t> return_addresses) {
  using llvm::cantFail;
  const auto file = cantFail(llvm::object::ObjectFile::createELFObjectFile({object, "kernels"}));
  for (const llvm::object::ELFSymbolRef symbol : file->symbols()) {
    if (std::string_view(cantFail(symbol.getName())) != kernel) continue;
    for (const uintptr_t address : return_addresses) {
      const uint64_t offset = address - 1 - start;  // Within the call, which may end its line.
      if (offset >= symbol.getSize()) continue;
      const auto place = llvm::DWARFContext::create(*file)->getLineInfoForAddress(
          {cantFail(symbol.getAddress()) + offset, cantFail(symbol.getSection())->getIndex()});
      if (place && place->Line > 0) return static_cast<int>(place->Line);
    }
  }
  return std::nullopt;
}

}  // namespace strain::compiler::cuda
