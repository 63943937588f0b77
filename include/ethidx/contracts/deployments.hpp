#pragma once

#include "ethidx/contracts/explorers.hpp"
#include "ethidx/model/chain_state.hpp"
#include "ethidx/model/filter.hpp"
#include "ethidx/pg/database.hpp"

namespace ethidx::contracts {

struct Deployment {
  Address address{};
  BlockNumber block = 0;
};

/// An address has no code at the head, and no explorer knows that it ever had.
class NotDeployed : public Unanswered {
 public:
  using Unanswered::Unanswered;
};

/// Finds the blocks in which contracts were deployed. It serves one thread at a time.
class Deployments {
 public:
  struct Heights {
    BlockNumber head = 0;
    BlockNumber finalized =
        -1;  ///< Only what is found up to here is stored, since a reorg may move the rest.
  };

  /// With no database, nothing is remembered.
  Deployments(ChainId chain_id, StateReader& state, ExplorerSettings explorers,
              std::optional<pg::Database> database, std::stop_token stop)
      : chain_id_(chain_id),
        state_(state),
        explorers_(std::move(explorers)),
        database_(std::move(database)),
        stop_(std::move(stop)) {}

  /// The earliest among the contracts. Throws Unanswered, with the reason, if that cannot be told. An address
  /// without code is passed over if another has some.
  Deployment earliest(const SharedSet<Address>& addresses, Heights heights);

  /// Those that had code at `block`. Throws Unanswered.
  std::vector<Address> with_code(const std::vector<Address>& addresses, BlockNumber block);

 private:
  struct Known {
    BlockNumber block = 0;
    bool is_exact = false;  ///< Otherwise it is only known to have had no code before.
  };

  BlockNumber find(const Address& address, BlockNumber head);
  std::optional<BlockNumber> by_explorer(const Address& address, BlockNumber head, Duration patience);
  std::optional<BlockNumber> by_receipt(const Address& address, const Hash32& transaction);
  BlockNumber by_bisection(const Address& address, BlockNumber head);
  /// Nothing if no endpoint has state as old.
  std::optional<bool> has_code(const Address& address, BlockNumber block);
  [[nodiscard]] std::map<Address, Known> load(const std::vector<Address>& addresses) const;
  void store(const std::vector<Address>& addresses, Known known) const;

  ChainId chain_id_;
  StateReader& state_;
  ExplorerSettings explorers_;
  std::optional<pg::Database> database_;
  std::stop_token stop_;
  std::optional<Explorers> asked_;
};

}  // namespace ethidx::contracts
