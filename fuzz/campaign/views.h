// The files of a campaign's folder that are for people. Nothing reads them back, and one that the
// user has edited stays as it is: the campaign's own then goes beside it.
#pragma once

#include <filesystem>
#include <span>

#include "fuzz/campaign/memory.h"
#include "graph/writer.h"

namespace strain {

class Views {
 public:
  explicit Views(std::filesystem::path folder) : folder_(std::move(folder)) {}

  std::filesystem::path folder_of(const Finding& finding) const {
    return folder_ / "findings" / finding.id;
  }

  /// Gives each variant the name that its graph has, or would get.
  void name_files(Finding& finding) const;

  void show(Finding& finding) const;
  void hide(const Finding& finding) const;
  void show(const CampaignState& state) const;
  /// Whether campaign.json is as `show` left it.
  bool shows_state() const { return writer_.owns(folder_ / "campaign.json"); }
  /// They take the place of those shown before.
  void show(std::span<const Suspect> waiting) const;
  /// In every format.
  void show(const CampaignReport& report) const;
  void show_text(const std::filesystem::path& name, const std::string& text) const;

  /// Copies what the user has written or edited in another campaign's folder of that finding.
  void copy_notes(const std::filesystem::path& from, const Finding& finding) const;

  void remove_partial_files() const;

 private:
  std::filesystem::path folder_;
  Writer writer_ = Writer::of_folder("campaign");
};

}  // namespace strain
