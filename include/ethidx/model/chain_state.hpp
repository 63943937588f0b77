#pragma once

#include <functional>
#include <stop_token>
#include <variant>

#include "ethidx/base/errors.hpp"
#include "ethidx/model/chain.hpp"
#include "ethidx/model/refusal.hpp"

namespace ethidx {

/// The cap of geth and reth. Running out of gas is the contract's own answer only at a fixed limit.
constexpr int64_t call_gas = 50'000'000;

/// The state of a chain at the end of one block.
struct StateAt {
  BlockNumber block = 0;
  std::optional<Hash32> hash;  ///< If set, the answer must be of the block with this hash.
  bool or_later = false;       ///< The endpoint's newest state will do, if it has `block`.

  static StateAt latest(BlockNumber at_least) { return {at_least, std::nullopt, true}; }
  bool operator==(const StateAt&) const = default;
};

/// A question about one account.
struct StateQuery {
  enum class Kind { call, code, storage, nonce, balance };

  Kind kind = Kind::call;
  Address address{};
  Bytes input;  ///< A call's data, or the 32 bytes of a storage slot.
  StateAt at;
  int64_t gas = call_gas;
};

/// What one endpoint made of a query. A slot is 32 bytes, and so are a nonce and a balance.
using StateReply = std::variant<Bytes, Refusal>;
/// The chain's answer to a query. It is nothing for a call that reverted.
using StateAnswer = std::optional<Bytes>;

/// What a transaction's receipt shows of a contract that it is said to have created.
struct Creation {
  BlockNumber block = 0;
  bool is_direct = false;    ///< The receipt names it as the contract that was created.
  bool is_in_a_log = false;  ///< It emitted one of the logs, or one has its address.
};

/// The endpoints cannot tell for now. The message gives the remedy.
class Unanswered : public Error {
 public:
  using Error::Error;
};

/// Every endpoint that is up lacks the state of that block, or the method.
class NoState : public Unanswered {
 public:
  using Unanswered::Unanswered;
};

/// Reads a chain's state and headers from whichever endpoints can give them. Any thread may use it.
class StateReader {
 public:
  /// Answers, each with the index of its query.
  using Answers = std::vector<std::pair<size_t, StateAnswer>>;

  virtual ~StateReader() = default;

  /// Hands the answers to `take` as they come, on the caller's thread. Throws Unanswered if some do not.
  virtual void read_each(std::span<const StateQuery> queries, const std::function<void(Answers&)>& take,
                         const std::stop_token& stop) = 0;

  /// One for each height, ascending. Where the chain has no block, it is the one before, under that height.
  /// Throws Unanswered.
  virtual std::vector<BlockRef> headers(const RangeSet& heights, const std::stop_token& stop) = 0;

  /// Nothing if no endpoint has that receipt.
  virtual std::optional<Creation> creation(const Hash32& transaction, const Address& contract,
                                           const std::stop_token& stop) = 0;

  /// In the order of the queries. Throws Unanswered.
  std::vector<StateAnswer> read(std::span<const StateQuery> queries, const std::stop_token& stop) {
    std::vector<StateAnswer> all(queries.size());
    const auto take = [&](Answers& answers) {
      for (auto& [index, answer] : answers) all[index] = std::move(answer);
    };
    read_each(queries, take, stop);
    return all;
  }
};

}  // namespace ethidx
