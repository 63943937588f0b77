#pragma once

#include "ethidx/pg/database.hpp"

namespace ethidx::pg {

/// Reads what `NOTIFY ethidx` says, for every schema of the database. It serves one thread at a time.
class Announcements {
 public:
  /// It starts with the next payload.
  explicit Announcements(Database database);

  /// Whether the process is listening. Any thread may call it.
  [[nodiscard]] bool is_listening() const;

  /// The payloads since the last call, once there are any or `patience` has passed. It returns nothing if
  /// some may have been missed.
  std::optional<std::vector<std::string>> take(Duration patience, const std::stop_token& stop);

 private:
  Database database_;
  uint64_t seen_;
};

}  // namespace ethidx::pg
