#pragma once

#include "ethidx/model/chain_state.hpp"
#include "parse/block_data.hpp"
#include "rpc_client.hpp"

namespace ethidx::evm {

/// What has been seen of how an endpoint searches for logs, labels them (see labels.hpp) and reads state.
struct Habits {
  std::optional<bool> search_counts_through_block;
  bool search_restarts_indexes = false;
  bool receipts_restart_indexes = false;
  bool misplaces_transactions = false;
  bool search_by_address_works = false;
  bool takes_block_hashes = true;             ///< In place of a number, when state is read.
  BlockNumber has_state_from = max_block;     ///< The oldest block for which it has shown some.
  std::set<StateQuery::Kind> lacked_state;    ///< What it lacked when an account's past was last read.
  std::set<std::string_view> lacked_methods;  ///< Of those that trace.
  bool has_traced = false;
  bool misplaces_trace_logs = false;
  int64_t trace_filter_limit = max_block;       ///< In blocks, as it has stated.
  int64_t trace_filter_width = max_block;       ///< It shrinks after other failures, and grows back.
  int64_t witness_blocks_read = 0;              ///< In search of a transaction to try trace_filter on.
  BlockNumber filters_traces_from = max_block;  ///< The oldest block in which that has found a known call.
};

/// One endpoint of one chain, for the length of one job.
struct Node {
  const Chain& chain;
  RpcClient& client;
  EndpointAccess& endpoint;
  Habits& habits;  ///< They outlast the job.
  Abilities abilities = endpoint.abilities();
  /// Above it, replies that disagree may come from a reorg, and are nobody's fault.
  BlockNumber finalized = -1;
  bool keeps_header_fields = false;
  bool keeps_withdrawals = false;
  bool recovers_senders = false;  ///< It takes longer than all the other proofs of a transaction.

  void send(const std::vector<Call>& calls, int64_t per_request, const Handlers& handlers) const {
    client.send(endpoint, calls, per_request, handlers);
  }

  /// One call, whose result `parse` turns into a value.
  template <class Parse>
  auto ask(const Call& call, Parse parse) const {
    decltype(parse(Json())) value{};
    send({call}, 1, {[&](size_t /*index*/, Json result) { value = parse(result); }});
    return value;
  }

  [[nodiscard]] Refused contradiction(BlockNumber block, std::string fault) const {
    return {block > finalized ? RefusalKind::not_yet_known : RefusalKind::wrong, std::move(fault), block};
  }
};

}  // namespace ethidx::evm
