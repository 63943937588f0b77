#include "handler_session.hpp"

#include <semaphore>
#include <utility>

#include "ethidx/base/log.hpp"
#include "handlers.hpp"

namespace ethidx::projection {
namespace {

constexpr auto longest_kept_idle = 3s;
// The smallest pool has four connections for bulk work, and the backfill needs some of them.
constexpr int most_kept_connections = 2;

std::counting_semaphore<most_kept_connections>& permits_to_keep() {
  static std::counting_semaphore<most_kept_connections> permits(most_kept_connections);
  return permits;
}

// This is DISCARD ALL, except that the plans of ethidx's own functions are kept.
constexpr std::string_view discard_session_state = R"(
    CLOSE ALL; SET SESSION AUTHORIZATION DEFAULT; RESET ROLE; RESET ALL; DEALLOCATE ALL; UNLISTEN *;
    SELECT pg_advisory_unlock_all(); DISCARD TEMP; DISCARD SEQUENCES)";

}  // namespace

HandlerSession::~HandlerSession() {
  if (may_keep_) permits_to_keep().release();
}

void HandlerSession::install(pg::Connection& db) {
  if (pool_settings_.empty()) {
    pool_settings_ =
        db.query(R"(SELECT 'SELECT ' || string_agg(format('set_config(%L, %L, false)', name, setting), ', ')
                                 FROM pg_settings WHERE source = 'session' AND name NOT LIKE 'transaction%')")
            .front()
            .text(0);
  }
  db.script("BEGIN");
  install_handlers(db, reader_);
  db.script("COMMIT");
  installed_in_ = db.serial();
}

void HandlerSession::transaction(const std::function<void(pg::Connection&)>& work) {
  session_.pin();
  session_.run([&](pg::Connection& db) {
    if (installed_in_ != db.serial()) install(db);
    db.script("BEGIN");
    work(db);
    db.script("COMMIT");
  });
  used_at_ = Clock::now();
}

void HandlerSession::release_if_due() {
  if (installed_in_ == 0) return;
  if (Clock::now() < used_at_ + longest_kept_idle) {
    may_keep_ = may_keep_ || permits_to_keep().try_acquire();
    if (may_keep_) return;
  }
  try {
    session_.run_once([&](pg::Connection& db) {
      db.script(fmt::format("{}; {}", discard_session_state, pool_settings_));
      db.forget_prepared();
    });
  } catch (const pg::DatabaseError& error) {
    log::debug("a projection's connection is closed, since it could not be reset: {}", error.what());
  }
  session_.unpin();
  installed_in_ = 0;
  if (std::exchange(may_keep_, false)) permits_to_keep().release();
}

}  // namespace ethidx::projection
