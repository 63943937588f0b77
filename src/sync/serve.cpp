#include "ethidx/sync/serve.hpp"

#include <utility>

#include "broker/broker_worker.hpp"
#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/store/write/indexes.hpp"
#include "upkeep/metrics_flusher.hpp"

namespace ethidx::sync {
namespace {

constexpr auto between_upkeeps = 1s;
constexpr auto between_work_reports = 1min;
constexpr auto rest_before_indexing = 5s;

/// For foreign tasks. A partition that a planner is still loading is left to it.
void build_indexes_when_idle(Run& run, const std::stop_token& stop) {
  for (int64_t seen = 0, indexed = 0; sleep_for(rest_before_indexing, stop);) {
    const int64_t blocks = run.metrics.progress().totals.blocks;
    if (std::exchange(seen, blocks) == blocks && std::exchange(indexed, blocks) != blocks)
      store::IndexKeeper(run.database, run.chain(), stop).build_due({});
  }
}

std::string work_done(const Run& run) {
  const store::RunTotals totals = run.metrics.progress().totals;
  return fmt::format("stored {} from {} of {} so far", counted(totals.events, "event"),
                     counted(totals.blocks, "block"), run.chain().name);
}

}  // namespace

void serve(Run& run) {
  MetricsFlusher flusher(run, store::Role::works);
  {
    const BrokerWorker workers(run);
    const std::jthread decoding = run.group.repeat(between_upkeeps, [&] { run.decoder.catch_up(); });
    const std::jthread looking_up =
        run.group.repeat(between_upkeeps, [&] { run.decoder.look_up_functions(); });
    const std::jthread indexing =
        run.group.spawn([&](const std::stop_token& stop) { build_indexes_when_idle(run, stop); });
    const std::jthread reviewing =
        run.group.repeat(between_work_reports, [&, said = work_done(run)]() mutable {
          endpoints::release_if_all_are_quarantined(run.endpoints.pool());
          if (const std::string done = work_done(run); std::exchange(said, done) != done)
            log::info("{}", done);
        });
    const Heartbeat heartbeat("the workers of " + run.chain().name);
    do {
      Heartbeat::beat(run.options.broker->trouble().value_or(work_done(run)));
    } while (sleep_for(between_upkeeps, run.group.token()));
  }
  run.group.rethrow_failure();
  flusher.set_status("completed");
}

}  // namespace ethidx::sync
