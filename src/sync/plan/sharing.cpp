#include "sharing.hpp"
#include <numeric>

namespace ethidx::sync {
namespace {

/// What jobs must have in common. The filter is theirs without the parts that may differ.
struct Likeness {
  bool operator==(const Likeness&) const = default;

  TaskCode task;
  LevelBounds levels;
  bool joins_transactions = false;
  bool has_addresses = false;
  Filter filter;
};

enum class Differing { addresses, events };

/// Nothing if the job cannot share with those that differ in that way.
std::optional<Likeness> likeness_of(const Job& job, Lane lane, Differing differing) {
  Filter filter = job.stream->filter;
  const bool has_addresses = !filter.addresses.empty();
  const bool has_that_part = differing == Differing::addresses ? has_addresses : !filter.topics[0].empty();
  if (!job.dataset->table.shares_fetches || job.stream->factory_id || !has_that_part ||
      !filter.accounts.empty())
    return std::nullopt;
  differing == Differing::addresses ? filter.addresses.clear() : filter.topics[0].clear();
  return Likeness{job.task, job.levels, job.joins_transactions, has_addresses,
                  lane == Lane::head ? Filter() : filter};
}

}  // namespace

std::vector<size_t> sharing_classes(const JobGroup& jobs, Lane lane) {
  std::vector<size_t> classes(jobs.size());
  std::iota(classes.begin(), classes.end(), 0);
  std::vector<bool> is_shared(jobs.size());
  for (const Differing differing : {Differing::addresses, Differing::events}) {
    std::vector<std::pair<Likeness, size_t>> firsts;
    for (size_t i = 0; i < jobs.size(); ++i) {
      std::optional<Likeness> own = is_shared[i] ? std::nullopt : likeness_of(*jobs[i], lane, differing);
      if (!own) continue;
      const auto first = std::ranges::find(firsts, *own, &std::pair<Likeness, size_t>::first);
      if (first == firsts.end()) {
        firsts.emplace_back(std::move(*own), i);
      } else {
        classes[i] = first->second;
        is_shared[i] = is_shared[first->second] = true;
      }
    }
  }
  return classes;
}

}  // namespace ethidx::sync
