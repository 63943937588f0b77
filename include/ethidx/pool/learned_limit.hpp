#pragma once

#include <cstdint>
#include <optional>

namespace ethidx::pool {

/// A limit on the size of requests, found by trial. After enough successes it offers a larger size, and each
/// time that fails it waits twice as long.
class LearnedLimit {
 public:
  explicit LearnedLimit(std::optional<int64_t> known = std::nullopt);

  [[nodiscard]] std::optional<int64_t> known() const { return known_; }
  [[nodiscard]] std::optional<int64_t> allowed() const;

  /// `sparse` says that the reply was small, so that a limit which was really on results no longer binds.
  void served(int64_t size, bool sparse = false);
  void refused(int64_t size, std::optional<int64_t> stated = std::nullopt);

 private:
  std::optional<int64_t> known_;
  int64_t least_refused_ = 0;
  int64_t successes_ = 0;
  int64_t successes_needed_;
  int64_t sparse_in_a_row_ = 0;
  int64_t sparse_needed_ = 1;
};

}  // namespace ethidx::pool
