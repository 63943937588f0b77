#include "trace_checks.hpp"

#include "parse/block_data.hpp"

namespace ethidx::evm {
namespace {

/// Precompiles and a chain's system contracts, which need not act through the EVM's own instructions.
bool is_protocol(const Address& address) {
  // EIP-7708 has this one emit a log for each transfer of ether.
  Address system;
  system.fill(0xff);
  system.back() = 0xfe;
  return address == system ||
         std::all_of(address.begin(), address.end() - 2, [](uint8_t one) { return one == 0; });
}

bool is_creation(const Frame& frame) {
  return frame.type.starts_with("create");
}

/// The account whose storage the frame's code works on. A failed creation does not say.
std::optional<Address> actor_of(const Frame& frame) {
  if (is_creation(frame) && frame.error) return std::nullopt;
  return frame.type == "delegatecall" || frame.type == "callcode" ? frame.from : frame.to;
}

std::optional<std::string_view> fault_in_root(const CallTree& tree, const Transaction& transaction) {
  const Frame& root = tree.frames.front();
  if (root.from != transaction.from) return "its root call has another sender";
  if (is_creation(root) == transaction.to.has_value() || (transaction.to && root.to != transaction.to))
    return "its root call has another receiver";
  if (root.value.value_or(Uint256{}) != transaction.value) return "its root call has another value";
  if (root.input != transaction.input) return "its root call has another input";
  const TransactionOutcome& outcome = transaction.outcome;
  if (outcome.succeeded == root.error.has_value())
    return "its root call has another outcome than the receipt";
  if (is_creation(root) && !root.error && outcome.created && root.to != outcome.created)
    return "its root call creates another contract than the receipt";
  return std::nullopt;
}

/// A tracer counts the gas as the receipt does if it gives the root all of the transaction's.
bool has_other_gas(const CallTree& tree, const Transaction& transaction) {
  const Frame& root = tree.frames.front();
  if (!tree.counts_intrinsic_gas || !root.gas || !transaction.gas_limit) return false;
  Uint256 gas{};
  for (size_t i = 0; i < sizeof(int64_t); ++i)
    gas.at(gas.size() - 1 - i) = static_cast<uint8_t>(*root.gas >> (8 * i));
  return gas == transaction.gas_limit && root.gas_used != transaction.outcome.gas_used;
}

std::optional<std::string_view> fault_in_children(const std::vector<Frame>& frames, bool follows_ethereum) {
  const std::vector<size_t> parents = parents_of(frames);
  for (size_t i = 1; i < frames.size(); ++i) {
    const Frame& frame = frames[i];
    // geth once gave nothing but the type, which hides where the ether went.
    if (frame.type == "selfdestruct" && (!frame.from || !frame.to || !frame.value))
      return "a self-destruct does not say what it paid to whom";
    const bool is_call = frame.type.ends_with("call") || frame.type == "callcode";
    if (!is_call && !is_creation(frame) && frame.type != "selfdestruct") continue;
    if (!frame.from || (!frame.to && !frame.error)) return "a call lacks its addresses";
    const std::optional<Address> actor = actor_of(frames[parents[i]]);
    if (follows_ethereum && actor && !is_protocol(*actor) && frame.from != actor)
      return "a call is not from the contract that made it";
  }
  return std::nullopt;
}

std::optional<std::string_view> fault_in_logs(const CallTree& tree, std::span<const Log> receipts_logs) {
  const std::vector<size_t> parents = parents_of(tree.frames);
  std::vector<bool> undone(tree.frames.size());
  for (size_t i = 0; i < undone.size(); ++i) undone[i] = tree.frames[i].error || undone[parents[i]];
  std::vector<const LogBody*> traced;
  std::vector<const LogBody*> proved;
  for (const auto& [frame, body] : tree.logs) {
    if (undone[frame] || is_protocol(body.address)) continue;
    if (actor_of(tree.frames[frame]) != body.address) return "a log is not of the contract that emits it";
    traced.push_back(&body);
  }
  for (const Log& log : receipts_logs) {
    if (!is_protocol(log.body.address)) proved.push_back(&log.body);
  }
  const auto content = [](const LogBody* log) {
    return std::tie(log->address, log->topic_count, log->topic_slots, log->data);
  };
  if (!tree.has_logs_in_order) {
    std::ranges::sort(traced, {}, content);
    std::ranges::sort(proved, {}, content);
  }
  if (std::ranges::equal(traced, proved, {}, content, content)) return std::nullopt;
  return "its logs are not those of the receipt";
}

}  // namespace

std::vector<size_t> parents_of(const std::vector<Frame>& frames) {
  std::vector<size_t> parents(frames.size());
  std::vector<size_t> open;
  for (size_t i = 0; i < frames.size(); ++i) {
    open.resize(frames[i].depth);
    parents[i] = open.empty() ? i : open.back();
    open.push_back(i);
  }
  return parents;
}

bool is_unrun_deposit(const Frame& root, const Transaction& transaction) {
  return transaction.type == op_deposit_type && root.type == "stop" && transaction.outcome.succeeded == false;
}

std::optional<TraceFault> fault_in_trace(const CallTree& tree, const TraceEvidence& evidence) {
  const Transaction& transaction = evidence.transaction;
  if (tree.failure) return TraceFault{*tree.failure};
  if (is_unrun_deposit(tree.frames.front(), transaction)) return std::nullopt;
  // A chain's other types of transaction need not be a call with the same fields.
  const bool is_signed = transaction.type <= last_ethereum_type;
  if (is_signed || transaction.type == op_deposit_type) {
    if (auto fault = fault_in_root(tree, transaction)) return TraceFault{std::string(*fault), is_signed};
  }
  if (is_signed && evidence.follows_ethereum && has_other_gas(tree, transaction))
    return TraceFault{"its root call has used other gas than the receipt"};
  if (auto fault = fault_in_children(tree.frames, evidence.follows_ethereum))
    return TraceFault{std::string(*fault)};
  if (!evidence.logs || !evidence.follows_ethereum) return std::nullopt;
  if (auto fault = fault_in_logs(tree, *evidence.logs)) return TraceFault{std::string(*fault), false, true};
  return std::nullopt;
}

}  // namespace ethidx::evm
