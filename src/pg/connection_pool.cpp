#include "connection_pool.hpp"

#include "ethidx/base/log.hpp"

namespace ethidx::pg {
namespace {

constexpr int64_t largest_size = 64;
constexpr auto longest_idle = 10s;

}  // namespace

void ConnectionPool::fit_server(Connection& db) {
  const Result room = db.query(R"(
      SELECT least(current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
                     - (SELECT sum(numbackends) FROM pg_stat_database),
                   nullif(rolconnlimit, -1) - (SELECT count(*) FROM pg_stat_activity WHERE usename = session_user),
                   nullif(datconnlimit, -1) - (SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()))
      FROM pg_roles, pg_database WHERE rolname = session_user AND datname = current_database())");
  const int64_t free = room.front().integer(0);
  const std::scoped_lock lock(mutex_);
  // With the extra connections for urgent uses, that comes to half. The rest is for the user's other clients.
  size_ = static_cast<int>(std::clamp<int64_t>(free * 2 / 5, least_size, largest_size));
  log::debug("PostgreSQL has room for {} more connections; the pool's size is {}", free, size_);
}

bool ConnectionPool::has_room_for(Use use) const {
  if (use == Use::urgent) return in_use_ < size_ + std::max(2, size_ / 4);
  return in_use_ < size_ && (use != Use::bulk || in_bulk_use_ < size_ * 2 / 3);
}

std::unique_ptr<Connection> ConnectionPool::take(Use use, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!returned_.wait(lock, stop, [&] { return has_room_for(use); })) throw Cancelled();
  ++in_use_;
  if (use == Use::bulk) ++in_bulk_use_;
  while (!idle_.empty()) {
    std::unique_ptr<Connection> connection = std::move(idle_.back().connection);
    idle_.pop_back();
    if (!connection->is_reusable()) continue;
    connection->set_stop_token(stop);
    return connection;
  }
  lock.unlock();
  try {
    return connect(stop);
  } catch (...) {
    give_back(nullptr, use);
    throw;
  }
}

void ConnectionPool::give_back(std::unique_ptr<Connection> connection, Use use) {
  const bool is_kept = connection && connection->is_reusable();
  if (!is_kept) connection.reset();
  const std::scoped_lock lock(mutex_);
  --in_use_;
  if (use == Use::bulk) --in_bulk_use_;
  while (!idle_.empty() && idle_.front().since < Clock::now() - longest_idle) idle_.pop_front();
  if (is_kept) idle_.push_back({std::move(connection), Clock::now()});
  returned_.notify_all();
}

void ConnectionPool::close_idle() {
  const std::scoped_lock lock(mutex_);
  idle_.clear();
}

ControlConnection& ConnectionPool::control() {
  std::call_once(control_opened_, [this] {
    control_ = std::make_unique<ControlConnection>(
        [this](const std::stop_token& stop) { return connect(stop); }, schema_);
  });
  return *control_;
}

std::unique_ptr<Connection> ConnectionPool::connect(const std::stop_token& stop) const {
  auto fresh = std::make_unique<Connection>(location_, stop);
  // The idle limit and the keep-alives free the locks of a client that has frozen or vanished. The locking
  // rules need each statement to see the latest commits.
  fresh->query(R"(SELECT set_config('search_path', $1, false), set_config('jit', 'off', false),
                         set_config('statement_timeout', '0', false), set_config('lock_timeout', '0', false),
                         set_config('tcp_keepalives_idle', '20', false), set_config('tcp_keepalives_count', '3', false),
                         set_config('tcp_keepalives_interval', '10', false),
                         set_config('idle_in_transaction_session_timeout', '50s', false),
                         set_config('default_transaction_isolation', 'read committed', false))",
               quote_identifier(schema_));
  return fresh;
}

}  // namespace ethidx::pg
