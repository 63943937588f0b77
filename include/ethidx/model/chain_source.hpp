#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "ethidx/model/chain.hpp"
#include "ethidx/model/chain_state.hpp"
#include "ethidx/model/endpoint_access.hpp"
#include "ethidx/model/filter.hpp"
#include "ethidx/model/task.hpp"
#include "ethidx/model/trace.hpp"

namespace ethidx {

/// Where an endpoint stands.
struct Position {
  ChainId chain_id = 0;
  BlockNumber head = 0;
  std::optional<BlockNumber> finalized;
};

/// What an endpoint can do for a range of blocks.
struct Examination {
  Abilities abilities;
  BlockNumber earliest = 0;  ///< It lacks the blocks below this one, or their logs.
};

/// How far what is stored of an Aptos handle goes, below the versions that are asked for.
struct Bookmark {
  int64_t next_sequence_number = 0;
  /// Whether that event is known to come after the version.
  std::function<bool(BlockNumber)> is_covered_to;
};

/// A row of a dataset that needs no type of its own. Two endpoints agree on it if its values are the same
/// text.
struct Record {
  BlockNumber block_number = 0;
  Hash32 block_hash{};
  std::vector<std::optional<std::string>> values;

  bool operator==(const Record&) const = default;
};

struct FetchRequest {
  BlockRange blocks;
  Filter filter;
  Verification level = Verification::checked;
  int64_t blocks_per_request = 1;
  BlockNumber head = 0;
  BlockNumber finalized = 0;
  TaskCode task = TaskCode::events;
  /// If set, a log counts only if this takes it too: for more addresses than a request can list.
  std::function<bool(const Log&)> also_matches;
  Bookmark bookmark;
  bool joins_transactions = false;  ///< The logs' transactions are stored too, so their indexes must agree.
  RangeSet only;  ///< For a sample at `receipts`: unless it is empty, just these of the blocks are read.
  bool reads_logs = true;           ///< False for a dataset that makes no search.
  bool reads_traces = false;        ///< No root covers them, so they have no level but `checked`.
  bool only_tries_tracers = false;  ///< It fetches nothing, and is refused if the endpoint has no tracer.
  /// For rows that are selected by account: what finds their blocks, so that not every block is read.
  std::optional<Service> account_search;
  bool may_read_every_block = true;  ///< If the endpoint lacks that. Otherwise it is refused.

  /// Whether an endpoint that searches only by address can serve it.
  [[nodiscard]] bool needs_no_open_search() const { return !reads_logs || !filter.addresses.empty(); }
};

struct Fetched {
  std::vector<Log> logs;         ///< In chain order, each with its time.
  std::vector<BlockRef> blocks;  ///< Every block above finality, and at a proved level every block.
  size_t reply_bytes = 0;
  int64_t logs_read = 0;         ///< Before filtering.
  int64_t headers_for_logs = 0;  ///< Read only to give the logs their time or position.
  /// For that task, in place of `logs`: those with a matching log, or with no filter all. In chain order.
  std::vector<Transaction> transactions;
  std::vector<MoveEvent> move_events;    ///< On Aptos, in place of `logs`.
  std::vector<Record> records;           ///< For the other datasets. In chain order.
  std::optional<BlockNumber> cut_after;  ///< Set if it holds only the first of the blocks.
  // For the task `traces`. In chain order.
  std::vector<Trace> traces;
  std::vector<Withdrawal> withdrawals;
};

enum class BlockTag { latest, safe, finalized };

/// Reads one kind of chain. It serves one thread, and throws Refused or Cancelled.
class ChainSource {
 public:
  virtual ~ChainSource() = default;

  virtual ChainId chain_id(EndpointAccess& endpoint) = 0;
  virtual Position position(EndpointAccess& endpoint) = 0;
  virtual Examination examine(EndpointAccess& endpoint, BlockRange blocks) = 0;
  /// Finds its limits by asking for too much, which a run never does on purpose.
  virtual void measure_limits(EndpointAccess& endpoint, BlockRange blocks) = 0;
  /// The blocks that the chain has at those heights.
  virtual std::vector<BlockRef> blocks(EndpointAccess& endpoint, BlockRange heights) = 0;
  /// Nothing if the endpoint lacks the tag.
  virtual std::optional<BlockRef> tagged_block(EndpointAccess& endpoint, BlockTag tag) = 0;
  virtual Fetched fetch(EndpointAccess& endpoint, const FetchRequest& request) = 0;
  /// Calls `on_head` with each height that a WebSocket endpoint announces, and never returns. It is refused
  /// as a timeout after `most_silence` without one, and as `wrong` if the endpoint is on another chain.
  virtual void watch_heads(const EndpointConfig& endpoint, Duration most_silence,
                           const std::function<void(BlockNumber)>& on_head, const std::stop_token& stop) = 0;

  // The rest is for chains that have contracts with logs.

  /// Those of the blocks that the endpoint gives. Unlike `blocks`, it does not find out why one is absent.
  virtual std::vector<BlockRef> blocks_among(EndpointAccess& /*endpoint*/, const RangeSet& /*heights*/) {
    return {};
  }
  /// One reply for each query.
  virtual std::vector<StateReply> read_state(EndpointAccess& /*endpoint*/,
                                             std::span<const StateQuery> /*queries*/) {
    throw Refused(RefusalKind::method, "this kind of chain has no such state");
  }
  virtual std::optional<Creation> creation(EndpointAccess& /*endpoint*/, const Hash32& /*transaction*/,
                                           const Address& /*contract*/) {
    return std::nullopt;
  }
};

using SourceFactory = std::function<std::unique_ptr<ChainSource>(const Chain&)>;

}  // namespace ethidx
