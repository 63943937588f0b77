// The part of the status that is about webhooks, the archive and removed blocks.
#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::query {

struct WebhookStatus {
  static constexpr std::array states{"current", "sending", "waiting", "blocked", "failing", "stopped"};

  ChainId chain_id = 0;
  std::string name;
  std::string view;
  std::string receiver;  ///< Its host.
  std::string state;
  std::optional<std::string> reason;  ///< What it waits for, or what is wrong, even if no run is sending.
  BlockNumber applied_block = 0;
  int64_t lag_blocks = 0;      ///< That it could have sent by now, if its streams had them.
  int64_t awaited_blocks = 0;  ///< That are wanted, and not final yet.
  int64_t pending = 0;
  int64_t delivered = 0;
  std::optional<std::string> delivered_at;
  std::optional<std::string> failing_since;

  [[nodiscard]] bool is_stuck() const { return state == "blocked" || state == "failing"; }
};

struct ArchiveStatus {
  std::string folder;
  std::optional<BlockNumber> last_block;
  std::optional<std::string> error;
  std::optional<std::string> checked_at;
};

struct RemovedBlocks {
  std::string stream;
  std::string task;
  RangeSet blocks;
};

struct OutputStatus {
  std::vector<WebhookStatus> webhooks;
  std::optional<ArchiveStatus> archive;
  std::vector<RemovedBlocks> removed;
};

std::vector<WebhookStatus> read_webhooks(pg::Connection& db, std::optional<ChainId> chain);
std::map<ChainId, OutputStatus> read_outputs(pg::Connection& db, std::optional<ChainId> chain);

}  // namespace ethidx::query
