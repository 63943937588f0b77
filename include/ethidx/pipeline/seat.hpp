#pragma once

#include <atomic>

#include "ethidx/base/bell.hpp"
#include "ethidx/base/threads.hpp"
#include "ethidx/model/chain.hpp"
#include "ethidx/store/database.hpp"

namespace ethidx::pipeline {

/// The right to be a chain's one follower. It is taken as soon as it is free, and while it is held the
/// follower's state is renewed in `chains` every second.
class Seat {
 public:
  Seat(const store::Database& database, const Chain& chain, StopGroup& group);
  /// Leaves the state `stopped`, or `forked`.
  ~Seat();
  Seat(const Seat&) = delete;
  Seat& operator=(const Seat&) = delete;

  [[nodiscard]] bool is_held() const { return is_held_; }
  /// Waits as a standby if another has it.
  void await(const StopGroup& group);

  /// An empty reason ends a stall. A stall is logged when it begins and ends, and now and then between.
  void report_stall(std::string reason);
  void report_end(std::string_view state, std::string reason);

 private:
  struct Report {
    std::string_view state;
    std::string reason;
  };

  void renew();

  Chain chain_;
  std::stop_source abandon_;
  store::Session session_;
  int held_in_generation_ = 0;
  std::atomic<bool> is_held_ = false;
  Guarded<Report> report_{{"following"}};
  Report end_{"stopped"};
  Instant next_warning_;
  Bell news_;
  std::jthread thread_;
};

}  // namespace ethidx::pipeline
