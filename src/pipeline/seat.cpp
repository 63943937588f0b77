#include "ethidx/pipeline/seat.hpp"

#include <utility>

#include "ethidx/base/log.hpp"
#include "ethidx/base/pulse.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/store/following.hpp"

namespace ethidx::pipeline {
namespace {

constexpr auto between_renewals = 1s;
constexpr auto between_tries = 250ms;
constexpr auto between_seat_warnings = 5min;
constexpr size_t longest_reason = 2000;

}  // namespace

Seat::Seat(const store::Database& database, const Chain& chain, StopGroup& group)
    : chain_(chain), session_(database, abandon_.get_token()) {
  const std::stop_callback if_stopped(group.token(), [this] { abandon_.request_stop(); });
  renew();
  thread_ = group.spawn([this](const std::stop_token& stop) {
    const Pulse pulse("the follower's seat");
    for (uint64_t heard = 0; !stop.stop_requested(); renew()) {
      const std::string stall = report_.copy().reason;
      Pulse::beat(!is_held_ ? "standby" : stall.empty() ? "" : "stalled: " + stall);
      news_.wait(heard, is_held_ ? Duration(between_renewals) : between_tries, stop);
      heard = news_.rings();
    }
  });
}

Seat::~Seat() {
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

void Seat::renew() {
  const Report report = report_.copy();
  is_held_ = session_.run([&](store::Connection& db) {
    if (held_in_generation_ != session_.generation() && !store::take_seat(db, chain_.id)) return false;
    held_in_generation_ = session_.generation();
    store::save_follow_state(db, chain_.id, report.state, printable(report.reason, longest_reason));
    return true;
  });
}

void Seat::await(const StopGroup& group) {
  if (is_held_) return;
  log::info("another ethidx follows {}; waiting as a standby", chain_.name);
  for (; !is_held_; sleep_for(20ms, group.token())) group.check();
  log::info("taking over as the follower of {}", chain_.name);
}

void Seat::report_stall(std::string reason) {
  const bool stalls = !reason.empty();
  if (stalls && Clock::now() >= next_warning_) {
    next_warning_ = Clock::now() + between_seat_warnings;
    log::warning("{} has stalled: {}. It resumes by itself", chain_.name, reason);
  }
  const Report before = std::exchange(*report_.lock(), {stalls ? "stalled" : "following", std::move(reason)});
  if (before.reason.empty() != stalls) return;
  news_.ring();
  if (stalls) return;
  next_warning_ = {};
  log::info("{} has resumed", chain_.name);
}

void Seat::report_end(std::string_view state, std::string reason) {
  end_ = {state, std::move(reason)};
}

}  // namespace ethidx::pipeline
