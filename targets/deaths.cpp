#include "targets/deaths.h"

#include <algorithm>
#include <array>
#include <optional>

namespace strain {
namespace {

/// What follows `marker` on its line, up to one of `ends`.
std::optional<std::string> text_after(const std::string& log, std::string_view marker,
                                      std::string_view ends = "\n") {
  const size_t found = log.find(marker);
  if (found == std::string::npos) return std::nullopt;
  const size_t begin = found + marker.size();
  return log.substr(begin, log.find_first_of(ends, begin) - begin);
}

std::optional<Outcome> sanitizer_report(const std::string& log) {
  if (log.find("ERROR: LeakSanitizer") != std::string::npos)
    return Outcome{Outcome::Status::Memory, "memory leak"};
  // Numbers and types, which vary, follow the first of these marks.
  if (const auto undefined = text_after(log, ": runtime error: ", ":'-0123456789\n"))
    return Outcome{
        Outcome::Status::Crash,
        "undefined behaviour: " + undefined->substr(0, undefined->find_last_not_of(' ') + 1)};
  const std::optional<std::string> error = text_after(log, "ERROR: AddressSanitizer: ", " :\n");
  if (!error) return std::nullopt;

  constexpr std::array<std::string_view, 6> signals = {"SEGV", "BUS",  "FPE",
                                                       "ILL",  "ABRT", "stack-overflow"};
  if (std::ranges::count(signals, *error) != 0) return Outcome{Outcome::Status::Crash, *error};

  // One overrun gets any of these names, depending on what happens to lie behind the buffer.
  constexpr std::array<std::string_view, 3> overruns = {"heap-buffer-overflow", "use-after-poison",
                                                        "unknown-crash"};
  std::string message = std::ranges::count(overruns, *error) != 0 ? "out-of-bounds" : *error;
  if (log.find("\nWRITE of size") != std::string::npos) message += " write";
  if (log.find("\nREAD of size") != std::string::npos) message += " read";
  return Outcome{Outcome::Status::Memory, message};
}

/// From compute-sanitizer's report, or else from the error that poisoned the context.
std::optional<Outcome> gpu_report(const std::string& log) {
  const std::optional<std::string> error = text_after(log, "The GPU's context is lost: ", " \n");
  const std::optional<std::string> access = text_after(log, "========= Invalid ");
  const auto has = [](const auto& text, const char* part) {
    return text && text->find(part) != std::string::npos;
  };
  if (has(error, "MISALIGNED") || (access && log.find("is misaligned") != std::string::npos))
    return Outcome{Outcome::Status::Memory, "misaligned access"};
  if (access) {
    return Outcome{Outcome::Status::Memory,
                   has(access, " write") ? "out-of-bounds write" : "out-of-bounds read"};
  }
  if (has(error, "ADDRESS")) return Outcome{Outcome::Status::Memory, "out-of-bounds access"};
  return error ? std::optional(Outcome{Outcome::Status::Crash, *error}) : std::nullopt;
}

bool allocator_aborted(const std::string& log) {
  constexpr std::array<std::string_view, 7> complaints = {"corrupted size vs. prev_size",
                                                          "corrupted double-linked list",
                                                          "double free or corruption",
                                                          "free(): ",
                                                          "malloc(): ",
                                                          "realloc(): ",
                                                          "munmap_chunk(): "};
  return std::ranges::any_of(
      complaints, [&](std::string_view text) { return log.find(text) != std::string::npos; });
}

Outcome read_death(const Death& death) {
  if (std::optional<Outcome> report = sanitizer_report(death.log)) return *report;
  if (std::optional<Outcome> report = gpu_report(death.log)) return *report;
  if (death.cause == Death::Cause::Timeout) return {Outcome::Status::Timeout, "no answer in time"};
  if (death.cause == Death::Cause::Memory)
    return {Outcome::Status::Memory, std::string(runaway_memory)};
  if (allocator_aborted(death.log)) return {Outcome::Status::Memory, "heap corruption"};
  if (death.cause == Death::Cause::BadReply) return {Outcome::Status::Crash, "malformed reply"};
  if (const auto condition = text_after(death.log, "Assertion `", "'\n")) {
    return {Outcome::Status::Crash, "assertion " + *condition};
  }
  if (const auto complaint = text_after(death.log, "LLVM ERROR: ", ":\n")) {
    return {Outcome::Status::Crash, "LLVM error: " + *complaint};
  }
  return {Outcome::Status::Crash, death.summary};
}

/// Moves what the worker said of its generated code into the frame that the sanitizer cannot name.
std::string with_frame_named(std::string log) {
  const std::string marker = "generated code: ";
  const std::string unknown = " (<unknown module>)";
  const std::optional<std::string> name = text_after(log, marker);
  const size_t frame = log.find(unknown);
  if (!name || frame == std::string::npos) return log;
  log.replace(frame, unknown.size(), "in " + *name);
  return log.erase(log.find(marker), marker.size() + name->size() + 1);
}

}  // namespace

Outcome outcome_of(const Death& death) {
  Outcome outcome = read_death(death);
  outcome.log = with_frame_named(death.log) + "The worker stopped: " + death.summary + "\n";
  return outcome;
}

}  // namespace strain
