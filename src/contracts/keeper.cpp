#include "ethidx/contracts/keeper.hpp"

#include "abi_finder.hpp"
#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/pg/table_watch.hpp"
#include "metadata/metadata.hpp"
#include "survey.hpp"

namespace ethidx::contracts {
namespace {

constexpr auto between_surveys = 500ms;
constexpr int64_t contracts_per_step = 400;
constexpr int64_t most_calls_per_contract = 9;
// What a backfill that is short of calls spares for metadata.
constexpr int64_t contracts_per_spared_step = 15;
constexpr auto between_spared_steps = 30s;
constexpr auto between_metadata_lines = 10s;
// Fewer calls than this a day or in a run count as a ration.
constexpr int64_t plenty_of_calls = int64_t{1} << 40;

}  // namespace

/// Decides when metadata is read.
class ContractKeeper::MetadataLoop {
 public:
  MetadataLoop(pg::Session& session, endpoints::Endpoints& endpoints, StateReader& state)
      : endpoints_(endpoints), reader_(session, endpoints.chain().id, state) {}

  /// Whether it has found that no endpoint takes calls to contracts, and will not try for now.
  [[nodiscard]] bool is_unserved() const { return is_unserved_ && Clock::now() < next_try_; }
  void note_new_contracts() { may_have_work_ = true; }

  void run(const RunState& run, bool is_last) {
    if (is_last && !is_unserved_) next_try_ = {};
    if (Clock::now() < next_try_) return;
    if (reader_.has_put_off() && (is_last || Clock::now() >= next_retry_)) {
      reader_.try_all_again();
      may_have_work_ = true;
    }
    if (!may_have_work_) return;
    try {
      read_due(run);
      is_unserved_ = false;
      if (!reader_.has_put_off()) failures_ = 0;
    } catch (const Unanswered& failure) {
      is_unserved_ = dynamic_cast<const NoState*>(&failure) != nullptr;
      next_try_ = Clock::now() + (is_unserved_ ? 10min : backoff(2s, failures_, 10min));
      log::write(failures_ == 0 ? log::Level::info : log::Level::debug,
                 is_unserved_ ? "no endpoint takes calls to contracts, so token and pool metadata is left out"
                              : fmt::format("token and pool metadata must wait: {}", failure.what()));
    }
    if (reader_.has_put_off() && Clock::now() >= next_retry_)
      next_retry_ = Clock::now() + backoff(2s, failures_++, 1h);
  }

 private:
  void read_due(const RunState& run) {
    Instant next_line = Clock::now() + between_metadata_lines;
    for (int64_t done = 0; may_have_work_; Heartbeat::beat()) {
      const int64_t most = std::min(run.spares_calls ? contracts_per_spared_step : contracts_per_step,
                                    calls_left() / most_calls_per_contract - 1);
      if (most <= 0) return;
      const int64_t asked = reader_.step(most, run);
      may_have_work_ = asked > 0;
      done += asked;
      if (run.spares_calls && may_have_work_) {
        next_try_ = Clock::now() + between_spared_steps;
        return;
      }
      if (Clock::now() < next_line) continue;
      next_line = Clock::now() + between_metadata_lines;
      log::info("read the metadata of {} so far; --metadata off leaves that out", counted(done, "contract"));
    }
  }

  [[nodiscard]] int64_t calls_left() const {
    int64_t most = 0;
    for (const pool::Endpoint& endpoint : endpoints_.pool().snapshot())
      most = std::max(most, endpoint.traffic->lock()->calls_left());
    return most;
  }

  endpoints::Endpoints& endpoints_;
  MetadataReader reader_;
  bool may_have_work_ = true;
  bool is_unserved_ = false;
  int failures_ = 0;
  Instant next_try_;
  Instant next_retry_;
};

ContractKeeper::ContractKeeper(pg::Database database, endpoints::Endpoints& endpoints,
                               const ContractOptions& options, std::function<RunState()> run_state,
                               std::atomic<bool>& is_surveying, StopGroup& group)
    : database_(std::move(database)),
      endpoints_(endpoints),
      options_(options),
      run_state_(std::move(run_state)),
      is_surveying_(is_surveying) {
  is_surveying_ =
      family_of(endpoints.chain().id).has_logs && (options.reads_metadata || !options.explorers.is_off());
  if (!is_surveying_) return;
  surveyor_ = group.spawn([this](const std::stop_token& stop) { keep_surveying(stop); });
  if (!options.explorers.is_off())
    abi_finder_ = group.spawn([this](const std::stop_token& stop) { keep_finding_abis(stop); });
}

void ContractKeeper::finish() {
  is_ending_ = true;
  ending_.notify();
  if (surveyor_.joinable()) surveyor_.join();
  if (abi_finder_.joinable()) abi_finder_.join();
}

RunState ContractKeeper::run_state() const {
  RunState run = run_state_();
  const auto is_rationed = [](const pool::Endpoint& endpoint) {
    const auto traffic = endpoint.traffic->lock();
    return endpoint.is_up() && (traffic->rate.in_force() || traffic->calls_left() < plenty_of_calls);
  };
  run.spares_calls =
      run.is_backfilling && !is_ending_ && std::ranges::any_of(endpoints_.pool().snapshot(), is_rationed);
  return run;
}

void ContractKeeper::keep_surveying(const std::stop_token& stop) {
  const Heartbeat heartbeat("the reader of contracts", Heartbeat::Kind::background);
  pg::Session session(database_, stop, pg::Use::bulk);
  pg::TableWatch watch(database_, {"coverage"}, endpoints_.chain().id);
  Survey survey(session, endpoints_.chain().id);
  MetadataLoop metadata(session, endpoints_, state_);
  const auto is_needed = [&] {
    return is_surveying_ = !options_.explorers.is_off() || !metadata.is_unserved();
  };
  for (bool is_last = false; !is_last; Heartbeat::beat()) {
    ending_.wait(0, between_surveys, stop);
    if (stop.stop_requested()) return;
    is_last = is_ending_;
    for (bool has_more = is_needed() && (watch.take_change() || is_last); has_more; Heartbeat::beat()) {
      const RunState run = run_state();
      if (run.streams.empty() || !survey.step(run.streams)) break;
      surveyed_.notify();
      metadata.note_new_contracts();
      if (options_.reads_metadata) metadata.run(run, false);
      has_more = is_needed();
    }
    if (is_last) {
      explorers_.end_soon();
      is_all_surveyed_ = true;
      surveyed_.notify();
    }
    if (options_.reads_metadata) metadata.run(run_state(), is_last);
  }
}

void ContractKeeper::keep_finding_abis(const std::stop_token& stop) {
  const Heartbeat heartbeat("the finder of ABIs", Heartbeat::Kind::background);
  pg::Session session(database_, stop);
  AbiFinder finder(session, endpoints_.chain().id, explorers_, state_);
  for (std::optional<uint64_t> heard; !stop.stop_requested(); Heartbeat::beat()) {
    const bool is_last = is_all_surveyed_;
    const uint64_t count = surveyed_.count();
    if (is_last || heard != count || Clock::now() >= finder.next_due()) {
      if (finder.step(run_state(), is_last)) continue;
      if (is_last) return;
    }
    heard = count;
    surveyed_.wait(count, 1s, stop);
  }
}

}  // namespace ethidx::contracts
