#pragma once

#include <optional>

#include "ethidx/base/time.hpp"

namespace ethidx::store {

/// Finds how many connections load fastest. While rows are waiting, it tries one more, and keeps it if the
/// rate rises.
class WriterTuner {
 public:
  WriterTuner(int least, int most, Instant now) : connections_(least), most_(most), began_(now) {}

  /// A batch has been committed. `is_backed_up` says that more rows were waiting than the queue holds.
  void note_batch(size_t bytes, bool is_backed_up, Instant now);

  [[nodiscard]] int connections() const { return connections_; }

 private:
  void end_period(double rate, bool was_backed_up, Instant now);

  int connections_;
  int most_;
  Instant began_;
  size_t bytes_ = 0;
  int batches_ = 0;
  int backed_up_batches_ = 0;
  std::optional<double> rate_before_trial_;
  Instant next_trial_;
};

}  // namespace ethidx::store
