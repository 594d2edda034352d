#include "fuzz/campaign/queue.h"

#include <algorithm>

#include "fuzz/campaign/memory.h"
#include "fuzz/campaign/signature.h"

namespace strain {
namespace {

std::string first_like(const Queue::Entry& entry, std::span<const Finding> findings) {
  const auto found = std::ranges::find_if(findings, [&](const Finding& finding) {
    return is_like(entry.features, entry.time, finding);
  });
  return found == findings.end() ? "" : found->id;
}

std::string sort_of(const Queue::Entry& entry) {
  return entry.like.empty() ? entry.features.place + entry.features.symptom : entry.like;
}

Queue::Turn turn_of(const Queue::Entry& entry) {
  // A finding that stands for waiting failures should not stay so for long.
  if (!entry.like.empty() && entry.shown_as.empty()) return Queue::Turn::Any;
  return severity_of(entry.kind) <= Severity::High ? Queue::Turn::Urgent : Queue::Turn::Unexplained;
}

}  // namespace

bool is_like(const Signature& features, int64_t time, const Finding& finding) {
  return std::ranges::any_of(finding.variants, [&](const Variant& variant) {
    return variant.is_reduced && (!variant.is_fixed() || time < variant.fixed_at) &&
           resembles(features, variant.signature);
  });
}

void Queue::add(const Suspect& suspect, std::span<const Finding> findings) {
  remove(suspect.id);
  const Failure& failure = suspect.failure;
  Entry entry{suspect.id,
              suspect.run,
              suspect.time,
              failure.verdict.kind,
              failure.graph.statements.size(),
              id_of(failure.graph),
              features_of(failure.graph, failure.verdict),
              suspect.finding};
  entry.like = first_like(entry, findings);
  by_id_[suspect.id] = entries_.insert(entries_.end(), std::move(entry));
}

void Queue::remove(const std::string& id) {
  if (const auto found = by_id_.extract(id)) entries_.erase(found.mapped());
}

Queue::Entry* Queue::find(const std::string& id) {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : &*found->second;
}

void Queue::compare_anew(const std::string& finding, std::span<const Finding> findings) {
  const auto changed = std::ranges::find(findings, finding, &Finding::id);
  const bool has_gone = changed == findings.end();
  for (Entry& entry : entries_) {
    const auto is_like_it = [&] {
      return !has_gone && is_like(entry.features, entry.time, *changed);
    };
    if (entry.like.empty() && is_like_it()) entry.like = finding;
    if (entry.like == finding && !is_like_it()) entry.like = first_like(entry, findings);
    if (entry.shown_as == finding && (has_gone || changed->is_reduced())) entry.shown_as.clear();
  }
}

const Queue::Entry* Queue::take(Turn turn) {
  const auto rank = [&](const Entry& entry) {
    return std::tuple(entry.is_taken, turn_of(entry), turns_[sort_of(entry)], entry.kind,
                      entry.statements);
  };
  const auto next = std::ranges::min_element(entries_, {}, rank);
  if (next == entries_.end() || next->is_taken || turn_of(*next) > turn) return nullptr;
  ++turns_[sort_of(*next)];
  next->is_taken = true;
  return &*next;
}

}  // namespace strain
