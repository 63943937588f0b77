#include "ethidx/pg/table_watch.hpp"

#include "connection_pool.hpp"

namespace ethidx::pg {
namespace {

constexpr auto longest_between_checks = 30s;

}  // namespace

TableWatch::TableWatch(Database database, std::vector<std::string> tables, std::optional<int64_t> key)
    : database_(std::move(database)) {
  for (std::string& table : tables) {
    if (key) topics_.insert(topics_.end(), {fmt::format("{} {}", table, *key), table + " *"});
    if (!key) topics_.push_back(std::move(table));
  }
}

bool TableWatch::take_change() {
  const ControlConnection& control = database_.pool->control();
  const uint64_t count = control.notification_count(topics_);
  if (std::exchange(seen_, count) == count && control.is_alive() && Clock::now() < next_check_) return false;
  next_check_ = Clock::now() + longest_between_checks;
  return true;
}

void TableWatch::wait(Duration patience, const std::stop_token& stop) const {
  const ControlConnection& control = database_.pool->control();
  for (const Instant end = Clock::now() + patience; Clock::now() < end && !stop.stop_requested();) {
    const uint64_t heard = control.news.count();
    if (control.notification_count(topics_) != seen_) return;
    control.news.wait(heard, end - Clock::now(), stop);
  }
}

}  // namespace ethidx::pg
