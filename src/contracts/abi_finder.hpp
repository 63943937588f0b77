#pragma once

#include "ethidx/contracts/keeper.hpp"
#include "proxies/history.hpp"

namespace ethidx::contracts {

/// Gets ABIs from the explorers: for the contracts that streams name, and for the busiest of those whose logs
/// were not decoded for sure. It follows proxies, and has the rows decoded again. It serves one thread.
class AbiFinder {
 public:
  AbiFinder(pg::Session& session, ChainId chain_id, Explorers& explorers, StateReader& state)
      : session_(session),
        chain_id_(chain_id),
        explorers_(explorers),
        proxies_(state, session.stop_token()) {}

  /// Deals with some contracts, and stores what it has found. Returns false if none was due. In the last
  /// round of a run, nothing waits for its time.
  bool step(const RunState& run, bool is_last);

  /// When a contract may become due though no event is stored.
  [[nodiscard]] Instant next_due() const { return next_due_; }

 private:
  struct Subject;

  /// What this run remembers of a contract.
  struct Memory {
    bool is_named = false;
    bool is_inspected = false;
    bool lacks_code = false;
    bool has_warned = false;
    int misses = 0;
    Instant next_look_up;
    Instant next_history;
  };

  void note_named(std::span<const WatchedStream> streams);
  std::vector<Subject> due_subjects(const RunState& run, bool is_last);
  bool is_due(const Subject& subject, const RunState& run, bool is_last);
  store::Implementations examine(Subject& subject, const RunState& run);
  void inspect(Subject& subject, const RunState& run);
  ProxyHistory stored_history(const Subject& subject);
  store::Implementations trace(Subject& subject, const std::vector<Address>& claimed, const RunState& run);
  /// From the database if it has a fresh answer. Nothing if the explorers cannot tell for now.
  std::optional<ExplorerContract> look_up(const Address& address, bool distrusts_misses);

  pg::Session& session_;
  ChainId chain_id_;
  Explorers& explorers_;
  ProxyReader proxies_;
  Instant began_ = Clock::now();
  Instant next_due_ = Instant::max();
  Instant next_unnamed_;
  int64_t unnamed_count_ = 0;
  std::set<StreamId> noted_streams_;
  std::map<Address, Memory> memories_;
  std::set<Address> newly_verified_;
};

}  // namespace ethidx::contracts
