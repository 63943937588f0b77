#include "ethidx/pg/announcements.hpp"

#include <utility>

#include "connection_pool.hpp"

namespace ethidx::pg {

Announcements::Announcements(Database database)
    : database_(std::move(database)), seen_(database_.pool->control().announced.lock()->count) {}

bool Announcements::is_listening() const {
  return database_.pool->control().is_alive();
}

std::optional<std::vector<std::string>> Announcements::take(Duration patience, const std::stop_token& stop) {
  const ControlConnection& control = database_.pool->control();
  const uint64_t notified = control.announcement.count();
  if (control.announced.lock()->count == seen_) control.announcement.wait(notified, patience, stop);
  const auto announced = control.announced.lock();
  const auto fresh = static_cast<int64_t>(announced->count - std::exchange(seen_, announced->count));
  if (fresh > std::ssize(announced->newest) || !control.is_alive()) return std::nullopt;
  return std::vector(announced->newest.end() - fresh, announced->newest.end());
}

}  // namespace ethidx::pg
