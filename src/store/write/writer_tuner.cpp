#include "ethidx/store/write/writer_tuner.hpp"

#include <utility>

namespace ethidx::store {
namespace {

constexpr auto tuning_period = 2s;
constexpr auto pause_after_failed_trial = 30s;
constexpr int batches_for_each_connection = 3;

}  // namespace

void WriterTuner::note_batch(size_t bytes, bool is_backed_up, Instant now) {
  bytes_ += bytes;
  ++batches_;
  backed_up_batches_ += is_backed_up ? 1 : 0;
  if (now - began_ < tuning_period || batches_ < batches_for_each_connection * connections_) return;
  end_period(static_cast<double>(bytes_) / to_seconds(now - began_), 2 * backed_up_batches_ > batches_, now);
  began_ = now;
  bytes_ = 0;
  batches_ = backed_up_batches_ = 0;
}

void WriterTuner::end_period(double rate, bool was_backed_up, Instant now) {
  if (const std::optional<double> before = std::exchange(rate_before_trial_, std::nullopt)) {
    // The new connection must add at least half of what each of the others gave.
    if (rate < *before * (1 + 0.5 / (connections_ - 1))) {
      --connections_;
      next_trial_ = now + pause_after_failed_trial;
    }
  }
  if (!was_backed_up || connections_ == most_ || now < next_trial_) return;
  rate_before_trial_ = rate;
  ++connections_;
}

}  // namespace ethidx::store
