#include "control_connection.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "ethidx/pg/locks.hpp"

namespace ethidx::pg {
namespace {

// The server ends the connection after the longest of these, which frees the locks of a frozen process.
constexpr auto between_keep_alives = 3s;
constexpr auto trusted_silence = 12s;
constexpr auto idle_limit = 15s;
constexpr auto between_reconnections = 250ms;
constexpr size_t most_kept_announcements = 1000;

bool call_lock_function(Connection& db, std::string_view function, const LockRequest& request) {
  const std::string sql =
      fmt::format("SELECT {}{}({})", function, request.is_shared ? "_shared" : "", advisory_key("$1"));
  return db.query(sql, request.name).front().boolean(0);
}

}  // namespace

ControlConnection::ControlConnection(Connect connect, std::string schema)
    : connect_(std::move(connect)),
      schema_(std::move(schema)),
      wakeup_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      thread_([this](const std::stop_token& stop) { work(stop); }) {}

ControlConnection::~ControlConnection() {
  thread_.request_stop();
  wake();
  thread_.join();
  close(wakeup_);
}

std::shared_ptr<LockRequest> ControlConnection::lock(std::string name, bool is_shared,
                                                     const std::stop_token& stop) {
  const auto request = std::make_shared<LockRequest>();
  request->name = std::move(name);
  request->is_shared = is_shared;
  std::future<void> answer = request->answered.get_future();
  // The caller's pointer has a count of its own, whose end tells the thread to release the lock.
  std::shared_ptr<LockRequest> own(request.get(), [this, request](const LockRequest*) { wake(); });
  waiting_.lock()->push_back({request, own});
  wake();
  while (answer.wait_for(100ms) != std::future_status::ready) {
    if (stop.stop_requested()) throw Cancelled();
  }
  answer.get();
  return own;
}

bool ControlConnection::is_alive() const {
  return answered_at_.load() > Clock::now() - trusted_silence;
}

uint64_t ControlConnection::notification_count(const std::vector<std::string>& topics) const {
  const auto counts = counts_.lock();
  uint64_t sum = connections_made_;
  for (const std::string& topic : topics) {
    if (const auto count = counts->find(topic); count != counts->end()) sum += count->second;
  }
  return sum;
}

void ControlConnection::work(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    try {
      serve(*connect_(stop), stop);
    } catch (const DatabaseError&) {
      lose_locks(std::current_exception());
      sleep(-1, between_reconnections);
    } catch (const Cancelled&) {
      return;
    }
  }
}

void ControlConnection::serve(Connection& db, const std::stop_token& stop) {
  db.script(fmt::format("SET idle_session_timeout = '{}s'; LISTEN ethidx_tables; LISTEN ethidx",
                        idle_limit.count()));
  if (const auto heard = announced.lock(); connections_made_ > 0) *heard = {heard->count + 1};
  announcement.notify();
  ++connections_made_;
  news.notify();
  while (!stop.stop_requested()) {
    if (const Instant now = Clock::now(); answered_at_.load() <= now - between_keep_alives) {
      db.script("");
      answered_at_ = now;
    }
    update_locks(db);
    count_notifications(db);
    sleep(db.socket(), 1s);
  }
}

void ControlConnection::update_locks(Connection& db) {
  while (true) {
    // The request is read before the releases, so that a lock that was dropped just before it is free again.
    std::optional<Entry> next;
    if (const auto waiting = waiting_.lock(); !waiting->empty()) next = waiting->front();
    held_.remove_if([&](const Entry& entry) {
      if (!entry.caller.expired()) return false;
      call_lock_function(db, "pg_advisory_unlock", *entry.request);
      return true;
    });
    if (!next) return;

    // PostgreSQL would grant one session the same lock twice.
    LockRequest& request = *next->request;
    const bool is_taken_here = std::ranges::any_of(held_, [&](const Entry& other) {
      return other.request->name == request.name && !(other.request->is_shared && request.is_shared);
    });
    request.is_held = !is_taken_here && call_lock_function(db, "pg_try_advisory_lock", request);
    if (request.is_held) held_.push_back(*next);
    waiting_.lock()->pop_front();
    request.answered.set_value();
  }
}

// A payload is "TABLE KEY SCHEMA".
void ControlConnection::count_notifications(Connection& db) {
  for (const auto& [channel, payload] : db.take_notifications()) {
    if (channel == "ethidx") {
      const auto heard = announced.lock();
      ++heard->count;
      heard->newest.push_back(payload);
      if (heard->newest.size() > most_kept_announcements) heard->newest.pop_front();
      announcement.notify();
      continue;
    }
    const size_t table_end = payload.find(' ');
    const size_t key_end = payload.find(' ', table_end + 1);
    if (key_end == payload.npos || payload.substr(key_end + 1) != schema_) continue;
    for (const size_t end : {table_end, key_end}) ++(*counts_.lock())[payload.substr(0, end)];
    news.notify();
  }
}

void ControlConnection::lose_locks(const std::exception_ptr& failure) {
  for (const Entry& entry : std::exchange(held_, {})) entry.request->is_held = false;
  answered_at_ = Instant::min();
  announcement.notify();
  for (const Entry& entry : std::exchange(*waiting_.lock(), {}))
    entry.request->answered.set_exception(failure);
}

void ControlConnection::wake() const {
  eventfd_write(wakeup_, 1);
}

void ControlConnection::sleep(int socket, Duration patience) const {
  std::array<pollfd, 2> sources{{{.fd = wakeup_, .events = POLLIN}, {.fd = socket, .events = POLLIN}}};
  poll(sources.data(), sources.size(), static_cast<int>(patience / 1ms));
  eventfd_t ignored = 0;
  eventfd_read(wakeup_, &ignored);
}

}  // namespace ethidx::pg
