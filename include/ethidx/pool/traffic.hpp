#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "ethidx/base/guarded.hpp"
#include "ethidx/model/endpoint_access.hpp"
#include "ethidx/pool/learned_limit.hpp"
#include "ethidx/pool/rate_limiter.hpp"

namespace ethidx::pool {

/// What the requests to one endpoint have shown, shared by all that talk to it.
struct Traffic {
  Traffic() = default;
  explicit Traffic(const Limits& learned);

  /// As they are stored: without what is only being tried.
  [[nodiscard]] Limits learned() const;
  void note_latency(Duration elapsed);

  LearnedLimit range;
  LearnedLimit batch;
  std::optional<int64_t> filter_size;
  std::optional<int64_t> results;
  bool results_are_guessed = false;  ///< The cap was not stated, so the largest reply stands for it.
  int64_t largest_reply = 0;
  RateLimiter rate;
  std::optional<Duration> latency;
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

  [[nodiscard]] const EndpointConfig& config() const override { return terms_.config; }
  [[nodiscard]] Abilities abilities() const override { return terms_.abilities; }
  [[nodiscard]] bool failing() const override { return terms_.failing; }
  [[nodiscard]] bool cancelled() const override { return should_cancel_(silence()); }
  [[nodiscard]] Limits limits() const override;
  [[nodiscard]] int64_t largest_reply() const override;

  Duration take_turn(int64_t calls) override;
  void answered(int64_t calls, Duration latency) override;
  void served_logs(int64_t blocks, int64_t logs) override;
  void met_limit(const Refusal& refusal, int64_t asked) override;

 private:
  Terms terms_;
  std::function<bool(Duration)> should_cancel_;
  Instant quiet_since_ = Clock::now();
};

}  // namespace ethidx::pool
