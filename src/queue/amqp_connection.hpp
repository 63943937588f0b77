#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <variant>

#include "ethidx/base/errors.hpp"
#include "ethidx/base/time.hpp"
#include "ethidx/queue/broker_url.hpp"

struct amqp_connection_state_t_;
struct amqp_frame_t_;

namespace ethidx::queue {

/// After this error the connection cannot be used.
class BrokerError : public Error {
 public:
  BrokerError(int code, const std::string& message) : Error("{}", message), code_(code) {}

  /// AMQP's reply code, or 0 if the connection failed without one.
  [[nodiscard]] int code() const { return code_; }
  /// False if only other settings will help.
  [[nodiscard]] bool passing() const;

 private:
  int code_;
};

struct Outgoing {
  std::string exchange;
  std::string routing_key;
  std::string body;
  std::string reason;  ///< For the header of that name, unless it is empty.
};

struct Incoming {
  uint64_t tag = 0;
  std::string consumer;
  bool redelivered = false;
  std::string body;  ///< It is cut short if the message is too large to be a task.
};

struct Confirmed {
  uint64_t number = 0;
  bool with_earlier = false;
};

struct Counted {
  size_t ready = 0;
};

struct Blocked {
  std::optional<std::string> reason;  ///< None once publishing may go on.
};

using AmqpEvent = std::variant<Incoming, Confirmed, Counted, Blocked>;
using QueueArguments = std::vector<std::pair<std::string, std::variant<std::string, int64_t>>>;

/// A connection with one confirming channel, for one thread at a time. Everything throws BrokerError.
class AmqpConnection {
 public:
  /// `stop` cuts short the calls that wait, until `finish_setup`.
  AmqpConnection(const BrokerUrl& url, const std::stop_token& stop);

  // These wait for the answer.

  /// Returns the number of ready messages, or nothing if there is no such queue.
  std::optional<size_t> look_up(const std::string& queue);
  void declare_queue(const std::string& name, const QueueArguments& arguments);
  /// Declares an exchange with the queue's name, which delivers every message to that queue. So a message's
  /// routing key is free to say where it goes when it expires.
  void declare_entrance(const std::string& queue);
  void finish_setup() { if_stopped_.reset(); }
  void close();

  // These do not wait.

  /// Returns the number that its confirmation will have.
  uint64_t publish(const Outgoing& message);
  /// The consumer gets one message, and no other while that is unsettled.
  void consume(const std::string& queue, const std::string& consumer);
  void cancel(const std::string& consumer);
  void ack(uint64_t tag);
  void requeue(uint64_t tag);
  void ask_count(const std::string& queue);
  /// Nothing if no more has arrived. It also sends the heartbeats, so call it several times a second.
  std::optional<AmqpEvent> next_event();

  [[nodiscard]] int socket() const;
  [[nodiscard]] std::string server_version() const;

 private:
  void log_in(const BrokerUrl& url);
  void open_channel();
  void require_reply() const;
  void send(uint32_t method, void* fields);
  std::optional<AmqpEvent> read(const amqp_frame_t_& frame);
  std::optional<AmqpEvent> read_method(uint32_t method, const void* fields);

  std::shared_ptr<amqp_connection_state_t_> state_;
  std::optional<std::stop_callback<std::function<void()>>> if_stopped_;
  uint16_t channel_ = 0;
  uint64_t published_ = 0;
  Incoming arriving_;
  uint64_t bytes_to_come_ = 0;
};

}  // namespace ethidx::queue
