#pragma once

#include "chain_run.hpp"
#include "config_names.hpp"
#include "ethidx/outputs/retention.hpp"
#include "ethidx/outputs/webhook.hpp"

namespace ethidx::cli {

/// Runs a chain's webhooks, each on a thread of its own, and its archive and `--keep` on one more.
class OutputRunner {
 public:
  explicit OutputRunner(ChainRun& run) : run_(run), session_(run.database(), run.group().token()) {}

  /// Starts and stops threads to suit the plan. Call it after the plan's projections are stored, since rows
  /// are held only for consumers that are.
  void apply(const ChainPlan& plan, const std::vector<sync::Job>& jobs, const chain::Tip& tip);

  /// No more rows are removed while this is held, as between an edit's new streams and its projections.
  [[nodiscard]] std::unique_lock<std::mutex> pause_removal() { return std::unique_lock(removing_); }

  /// Waits until each has caught up or can go no further, says which, and returns the exit status.
  int finish();

 private:
  struct Sender {
    outputs::Webhook webhook;
    std::jthread thread;
  };

  struct Housekeeping {
    std::optional<std::filesystem::path> archive;
    std::optional<outputs::KeepRule> keep;
  };

  void apply_webhooks(const ChainPlan& plan, std::vector<outputs::RunStream> streams, const chain::Tip& tip);
  int report_webhooks();
  void keep_house(const std::stop_token& stop);
  /// Returns whether the archive has more to write.
  bool archive(pg::Session& session);
  void remove_old(pg::Session& session, bool is_last);

  ChainRun& run_;
  pg::Session session_;
  std::atomic<bool> last_round_ = false;
  std::map<std::string, Sender> senders_;
  std::mutex removing_;

  // While the housekeeper runs, these are its own.
  Housekeeping housekeeping_;
  std::vector<outputs::RunStream> streams_;
  std::optional<std::string> archive_error_;
  RangeSet removed_;
  std::map<std::string, std::pair<BlockNumber, Instant>> holds_since_;  ///< The first block of each holder.
  std::jthread housekeeper_;
};

}  // namespace ethidx::cli
