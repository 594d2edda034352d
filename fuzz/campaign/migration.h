// Opening a campaign's folder of format 1, which kept most of its state in files of their own.
#pragma once

#include <filesystem>

#include "fuzz/campaign/memory.h"

namespace strain {

/// Brings a memory of format 1 up to date, in one transaction. Changes no other file. Throws
/// InputError, naming the file and what to do, if one is damaged.
void migrate(const std::filesystem::path& folder, Memory& memory);

/// Once it is migrated: moves the old state and reports into format-1/, where nothing reads them.
void put_old_files_away(const std::filesystem::path& folder);

}  // namespace strain
