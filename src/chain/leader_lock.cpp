#include "ethidx/chain/leader_lock.hpp"

#include <utility>

#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/store/coordination/following.hpp"

namespace ethidx::chain {
namespace {

constexpr auto between_renewals = 1s;
constexpr auto between_tries = 250ms;
constexpr auto between_stall_warnings = 5min;
constexpr size_t longest_reason = 2000;

}  // namespace

LeaderLock::LeaderLock(const pg::Database& database, const Chain& chain, StopGroup& group)
    : chain_(chain),
      session_(database, abandon_.get_token(), pg::Use::urgent),
      lock_(database, fmt::format("follower {}", chain.id)) {
  const std::stop_callback if_stopped(group.token(), [this] { abandon_.request_stop(); });
  renew();
  thread_ = group.spawn([this](const std::stop_token& stop) {
    const Heartbeat heartbeat("the follower's lock");
    for (uint64_t heard = 0; !stop.stop_requested(); renew()) {
      const std::string stall = report_.copy().reason;
      Heartbeat::beat(!is_held_ ? "standby" : stall.empty() ? "" : "stalled: " + stall);
      news_.wait(heard, is_held_ ? Duration(between_renewals) : between_tries, stop);
      heard = news_.count();
    }
  });
}

LeaderLock::~LeaderLock() {
  try {
    const Deadline briefly(2s);
    const std::stop_callback at_deadline(briefly.token(), [this] { abandon_.request_stop(); });
    thread_ = {};
    *report_.lock() = end_;
    if (is_held_) renew();
  } catch (const std::exception& failure) {
    log::debug("the follower's last state was not stored: {}", failure.what());
  }
}

void LeaderLock::renew() {
  const Report report = report_.copy();
  is_held_ = session_.run([&](pg::Connection& db) {
    if (!lock_.try_hold(abandon_.get_token())) return false;
    store::save_follow_state(db, chain_.id, report.state, printable(report.reason, longest_reason));
    return true;
  });
}

void LeaderLock::await(const StopGroup& group) {
  if (is_held_) return;
  log::info("another ethidx follows {}; waiting as a standby", chain_.name);
  for (; !is_held_; sleep_for(20ms, group.token())) group.check();
  log::info("taking over as the follower of {}", chain_.name);
}

void LeaderLock::report_stall(std::string reason) {
  const bool stalls = !reason.empty();
  if (stalls && Clock::now() >= next_warning_) {
    next_warning_ = Clock::now() + between_stall_warnings;
    log::warning("{} has stalled: {}. It resumes by itself", chain_.name, reason);
  }
  const Report before = std::exchange(*report_.lock(), {stalls ? "stalled" : "following", std::move(reason)});
  if (before.reason.empty() != stalls) return;
  news_.notify();
  if (stalls) return;
  next_warning_ = {};
  log::info("{} has resumed", chain_.name);
}

void LeaderLock::report_end(std::string_view state, std::string reason) {
  end_ = {state, std::move(reason)};
}

}  // namespace ethidx::chain
