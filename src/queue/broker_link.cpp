#include "broker_link.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "ethidx/base/log.hpp"
#include "ethidx/queue/task_message.hpp"

namespace ethidx::queue {
namespace {

constexpr int tick_ms = 50;
constexpr auto between_link_warnings = 30s;
// A session that ends sooner than this, as when a full queue refuses each task, does not reset the backoff.
constexpr auto lasting_session = 10s;
constexpr auto longest_wait_at_close = 2s;

}  // namespace

BrokerLink::Wakeup::Wakeup() : descriptor_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
}

BrokerLink::Wakeup::~Wakeup() {
  ::close(descriptor_);
}

void BrokerLink::Wakeup::notify() const {
  eventfd_write(descriptor_, 1);
}

void BrokerLink::Wakeup::wait_with(int socket) const {
  std::array watched{pollfd{descriptor_, POLLIN}, pollfd{socket, POLLIN}};
  poll(watched.data(), watched.size(), tick_ms);
  eventfd_t ignored = 0;
  eventfd_read(descriptor_, &ignored);
}

BrokerLink::BrokerLink(const BrokerSettings& settings, std::string database,
                       std::unique_ptr<BrokerSession> first)
    : url_(settings.url),
      layout_(settings.prefix),
      database_(std::move(database)),
      thread_([this, first = std::move(first)](const std::stop_token& stop) mutable {
        keep(std::move(first), stop);
      }) {}

void BrokerLink::post(Command command) {
  if (const auto pending = pending_.lock(); pending->is_open) pending->commands.push_back(std::move(command));
  wakeup_.notify();
}

void BrokerLink::post_for(DeliveryId id, Command command) {
  post([this, id, command = std::move(command)](BrokerSession& session) {
    if (id.connection == connection_) command(session);
  });
}

void BrokerLink::keep(std::unique_ptr<BrokerSession> session, const std::stop_token& stop) {
  for (int failures = 0; session || sleep_for(backoff(100ms, failures, 2s), stop); ++failures) {
    Instant opened_at = Instant::max();
    try {
      if (!session) session = std::make_unique<BrokerSession>(url_, layout_, stop);
      pending_.lock()->is_open = true;
      opened_at = Clock::now();
      return serve(*session, stop);
    } catch (const BrokerError& error) {
      if (!stop.stop_requested()) report(error.what());
    }
    if (opened_at < Clock::now() - lasting_session) failures = 0;
    *pending_.lock() = {.is_open = false};
    session.reset();
    ++connection_;
    router_.take_unwanted(Instant::max());
  }
}

void BrokerLink::serve(BrokerSession& session, const std::stop_token& stop) {
  const std::stop_callback if_stopped(stop, [this] { wakeup_.notify(); });
  for (Instant deadline = Instant::max();; wakeup_.wait_with(session.socket())) {
    const bool is_ending = stop.stop_requested();
    const std::vector<Command> commands = std::exchange(pending_.lock()->commands, {});
    for (const Command& command : commands) command(session);
    while (const auto arrival = session.next_arrival()) take_in(session, *arrival);
    for (const DeliveryId id : router_.take_unwanted(Clock::now())) {
      if (id.connection == connection_) session.requeue(id.tag);
    }
    for (const Lane lane : {Lane::head, Lane::backfill}) session.want(lane, router_.is_wanted(lane));
    const auto& blocked_for = session.blocked_for();
    report(blocked_for ? std::optional("it takes no tasks: " + *blocked_for) : std::nullopt);

    if (is_ending) deadline = std::min(deadline, Clock::now() + longest_wait_at_close);
    if (is_ending && (session.is_settled() || Clock::now() > deadline)) return session.close();
  }
}

void BrokerLink::take_in(BrokerSession& session, const BrokerSession::Arrival& arrival) {
  const Incoming& message = arrival.message;
  try {
    router_.route({{connection_, message.tag},
                   arrival.lane,
                   message.redelivered,
                   task_from_json(message.body, database_)});
  } catch (const Error& fault) {
    log::error("a message in {} goes to {}: {}", layout_.queue_of(arrival.lane), layout_.dead_queue(),
               fault.what());
    session.publish(layout_.to_dead(message.body, fault.what()));
    session.ack(message.tag);
  }
}

void BrokerLink::report(std::optional<std::string> trouble) {
  if (trouble) trouble = fmt::format("waiting for RabbitMQ at {}: {}", url_.address(), *trouble);
  const bool had_trouble = std::exchange(*trouble_.lock(), trouble).has_value();
  if (had_trouble && !trouble) log::info("RabbitMQ at {} is back", url_.address());
  if (!trouble || (had_trouble && Clock::now() < next_warning_)) return;
  next_warning_ = Clock::now() + between_link_warnings;
  log::warning("{}", *trouble);
}

}  // namespace ethidx::queue
