#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "ethidx/base/guarded.hpp"
#include "ethidx/model/endpoint_access.hpp"
#include "ethidx/pool/call_budget.hpp"
#include "ethidx/pool/learned_limit.hpp"
#include "ethidx/pool/rate_limiter.hpp"
#include "ethidx/pool/window.hpp"

namespace ethidx::pool {

/// What the requests to one endpoint have shown, shared by all that talk to it.
struct Traffic {
  Traffic() = default;
  explicit Traffic(const Limits& learned);

  /// As they are stored: without what is only being tried.
  [[nodiscard]] Limits learned() const;
  void note_latency(Duration elapsed);
  void count_calls(std::string_view method, int64_t count);
  /// Under `--max-calls` and its `daily_calls`.
  [[nodiscard]] int64_t calls_left() const;

  LearnedLimit range;
  LearnedLimit batch;
  std::optional<int64_t> filter_size;
  std::optional<int64_t> results;
  bool results_are_guessed = false;  ///< The cap was not stated, so the largest reply stands for it.
  int64_t largest_reply = 0;
  RateLimiter rate;
  DailyAllowance daily;
  Window window;
  std::optional<Duration> latency;
  CallCounts calls;  ///< All that this process has made.
  int64_t unreported_calls = 0;
};

/// A way to an endpoint for one job.
class Contact : public EndpointAccess {
 public:
  struct Terms {
    RpcId id = 0;
    std::string label;
    EndpointConfig config;
    Abilities abilities;
    bool failing = false;
    std::shared_ptr<Guarded<Traffic>> traffic = std::make_shared<Guarded<Traffic>>();
  };

  /// `should_cancel` is told how long the endpoint has left a request unanswered.
  Contact(Terms terms, std::function<bool(Duration silence)> should_cancel)
      : terms_(std::move(terms)), should_cancel_(std::move(should_cancel)) {}

  [[nodiscard]] RpcId id() const { return terms_.id; }
  [[nodiscard]] const std::string& label() const { return terms_.label; }
  [[nodiscard]] Duration latency() const { return terms_.traffic->lock()->latency.value_or(0s); }
  [[nodiscard]] Duration silence() const;
  [[nodiscard]] int64_t calls_left() const { return terms_.traffic->lock()->calls_left(); }
  /// It counts as cancelled once it has made more calls than that.
  void end_after(int64_t calls) { most_calls_ = calls; }

  [[nodiscard]] const EndpointConfig& config() const override { return terms_.config; }
  [[nodiscard]] Abilities abilities() const override { return terms_.abilities; }
  [[nodiscard]] bool failing() const override { return terms_.failing; }
  [[nodiscard]] bool cancelled() const override { return calls_ > most_calls_ || should_cancel_(silence()); }
  [[nodiscard]] Limits limits() const override;
  [[nodiscard]] bool is_past_known_range(int64_t blocks) const override;
  [[nodiscard]] int64_t largest_reply() const override;

  Duration take_turn(Methods methods) override;
  void answered(const Served& served) override;
  void served_logs(int64_t blocks, int64_t logs) override;
  void met_limit(const Refusal& refusal, int64_t asked) override;

 protected:
  [[nodiscard]] Guarded<Traffic>& shared_traffic() const { return *terms_.traffic; }

 private:
  Terms terms_;
  std::function<bool(Duration)> should_cancel_;
  Instant quiet_since_ = Clock::now();
  int64_t calls_ = 0;
  int64_t most_calls_ = INT64_MAX;
};

}  // namespace ethidx::pool
