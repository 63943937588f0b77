#include "progress_watch.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::sync {
namespace {

constexpr auto between_progress_reviews = 100ms;
constexpr auto between_stall_warnings = 30s;
// Waiting out a rate limit or another process is worth more patience than waiting for a fault to pass.
constexpr int patience_factor_when_limited = 20;

bool has_reason_to_wait(const std::vector<pool::Endpoint>& endpoints, Duration stalled, Duration patience) {
  const auto is_limited = [](const pool::Endpoint& endpoint) {
    const bool is_taken = endpoint.is_up() && endpoint.share.usable == 0;
    return is_taken ||
           (endpoint.config.active && endpoint.traffic->lock()->rate.paused_until() + 5s > Clock::now());
  };
  return std::ranges::none_of(endpoints, [](const auto& endpoint) { return endpoint.config.active; }) ||
         (std::ranges::any_of(endpoints, is_limited) && stalled < patience_factor_when_limited * patience);
}

}  // namespace

std::optional<std::string> ProgressWatch::review() {
  if (Clock::now() < next_review_) return std::nullopt;
  next_review_ = Clock::now() + between_progress_reviews;
  const std::vector<pool::Endpoint> endpoints = run_.endpoints.pool().snapshot();

  run_.options.on_progress(run_.metrics.progress());

  // A wait for PostgreSQL is no reason to give up on the endpoints.
  const bool is_storing = executor_.is_storing();
  if (is_storing || executor_.is_cut_off()) run_.metrics.note_progress();
  warn_of_slow_commits(is_storing);
  const Duration stalled = run_.metrics.since_progress();
  if (stalled < first_stall_warning) next_warning_ = first_stall_warning;
  if (stalled >= next_warning_) {
    next_warning_ += between_stall_warnings;
    log::warning("nothing has been fetched for {}", format_duration(stalled));
    for (const std::string& line : endpoints::describe_endpoints(run_.endpoints.pool()))
      log::warning("  {}", line);
  }
  const std::optional<Duration> patience = run_.options.patience;
  if (!patience || stalled < *patience || has_reason_to_wait(endpoints, stalled, *patience))
    return std::nullopt;
  return fmt::format("nothing could be fetched for {}. {}", format_duration(stalled),
                     join(endpoints::describe_endpoints(run_.endpoints.pool()), "; "));
}

void ProgressWatch::warn_of_slow_commits(bool is_storing) {
  const Progress progress = run_.metrics.progress();
  const int64_t blocks = progress.totals.blocks + progress.blocks_by_others;
  if (std::exchange(committed_blocks_, blocks) != blocks || !is_storing) {
    committed_at_ = Clock::now();
    next_commit_warning_ = first_stall_warning;
  }
  if (Clock::now() - committed_at_ < next_commit_warning_) return;
  next_commit_warning_ += between_stall_warnings;
  log::warning("PostgreSQL has committed nothing for {}; see pg_stat_activity for a lock or an index build",
               format_duration(Clock::now() - committed_at_));
}

}  // namespace ethidx::sync
