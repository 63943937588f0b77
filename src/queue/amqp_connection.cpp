#include "amqp_connection.hpp"

#include <amqp.h>
#include <sys/socket.h>

#include <utility>

#include "amqp_socket.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/queue/task_message.hpp"

namespace ethidx::queue {
namespace {

constexpr int frame_bytes = 131072;
constexpr timeval reply_patience{20, 0};
constexpr timeval close_patience{1, 0};

amqp_bytes_t bytes_of(std::string_view text) {
  return {text.size(), const_cast<char*>(text.data())};
}

std::string_view text_of(amqp_bytes_t bytes) {
  return {static_cast<const char*>(bytes.bytes), bytes.len};
}

amqp_table_entry_t text_entry(std::string_view key, std::string_view text) {
  return {bytes_of(key), {AMQP_FIELD_KIND_UTF8, {.bytes = bytes_of(text)}}};
}

amqp_table_entry_t true_entry(std::string_view key) {
  return {bytes_of(key), {AMQP_FIELD_KIND_BOOLEAN, {.boolean = 1}}};
}

template <class Entries>
amqp_table_t table_of(Entries& entries) {
  return {static_cast<int>(entries.size()), entries.data()};
}

void require(int status) {
  if (status == AMQP_STATUS_OK) return;
  const bool is_lost = status == AMQP_STATUS_SOCKET_ERROR || status == AMQP_STATUS_CONNECTION_CLOSED;
  throw BrokerError(0, is_lost ? "the connection was lost" : amqp_error_string2(status));
}

template <class Close>
BrokerError refusal_in(const void* fields) {
  const auto& close = *static_cast<const Close*>(fields);
  return {close.reply_code, printable(text_of(close.reply_text), 300)};
}

void require(const amqp_rpc_reply_t& reply) {
  if (reply.reply_type == AMQP_RESPONSE_NORMAL) return;
  if (reply.reply_type != AMQP_RESPONSE_SERVER_EXCEPTION) return require(reply.library_error);
  throw reply.reply.id == AMQP_CHANNEL_CLOSE_METHOD
      ? refusal_in<amqp_channel_close_t>(reply.reply.decoded)
      : refusal_in<amqp_connection_close_t>(reply.reply.decoded);
}

}  // namespace

bool BrokerError::passing() const {
  return code_ != AMQP_ACCESS_REFUSED && code_ != AMQP_PRECONDITION_FAILED && code_ != AMQP_NOT_ALLOWED;
}

AmqpConnection::AmqpConnection(const BrokerUrl& url, const std::stop_token& stop)
    : state_(amqp_new_connection(), amqp_destroy_connection) {
  open_socket(state_.get(), url);
  if_stopped_.emplace(stop, [this] { shutdown(socket(), SHUT_RDWR); });
  amqp_set_rpc_timeout(state_.get(), &reply_patience);
  log_in(url);
  open_channel();
}

void AmqpConnection::log_in(const BrokerUrl& url) {
  // Without these, a deleted queue or a full disk would be silent.
  std::array capabilities{true_entry("consumer_cancel_notify"), true_entry("connection.blocked")};
  std::array properties{text_entry("connection_name", "ethidx"),
                        amqp_table_entry_t{bytes_of("capabilities"),
                                           {AMQP_FIELD_KIND_TABLE, {.table = table_of(capabilities)}}}};
  const amqp_table_t table = table_of(properties);
  try {
    require(amqp_login_with_properties(state_.get(), url.vhost.c_str(), 0, frame_bytes,
                                       static_cast<int>(url.heartbeat.count()), &table,
                                       AMQP_SASL_METHOD_PLAIN, url.user.c_str(), url.password.c_str()));
  } catch (const BrokerError& error) {
    if (error.code() == 0) throw BrokerError(0, fmt::format("it did not answer in AMQP ({})", error.what()));
    if (error.code() != AMQP_ACCESS_REFUSED) throw;
    throw BrokerError(error.code(),
                      fmt::format("it refused the user '{}' with that password{}", printable(url.user, 60),
                                  url.user == "guest" ? " (guest may log in only on loopback)" : ""));
  }
}

void AmqpConnection::open_channel() {
  amqp_channel_open(state_.get(), ++channel_);
  require_reply();
  amqp_confirm_select(state_.get(), channel_);
  require_reply();
  amqp_basic_qos(state_.get(), channel_, 0, 1, 0);
  require_reply();
}

void AmqpConnection::require_reply() const {
  require(amqp_get_rpc_reply(state_.get()));
}

void AmqpConnection::send(uint32_t method, void* fields) {
  require(amqp_send_method(state_.get(), channel_, method, fields));
}

std::optional<size_t> AmqpConnection::look_up(const std::string& queue) {
  const auto* const found =
      amqp_queue_declare(state_.get(), channel_, bytes_of(queue), /*passive=*/1, 0, 0, 0, amqp_empty_table);
  try {
    require_reply();
    return found->message_count;
  } catch (const BrokerError& error) {
    if (error.code() != AMQP_NOT_FOUND) throw;
    amqp_channel_close_ok_t closed{};
    send(AMQP_CHANNEL_CLOSE_OK_METHOD, &closed);
    open_channel();
    return std::nullopt;
  }
}

void AmqpConnection::declare_queue(const std::string& name, const QueueArguments& arguments) {
  std::vector<amqp_table_entry_t> entries;
  for (const auto& [key, value] : arguments) {
    const auto* const number = std::get_if<int64_t>(&value);
    entries.push_back(number != nullptr
                          ? amqp_table_entry_t{bytes_of(key), {AMQP_FIELD_KIND_I64, {.i64 = *number}}}
                          : text_entry(key, std::get<std::string>(value)));
  }
  amqp_queue_declare(state_.get(), channel_, bytes_of(name), 0, /*durable=*/1, 0, 0, table_of(entries));
  require_reply();
}

void AmqpConnection::declare_entrance(const std::string& queue) {
  amqp_exchange_declare(state_.get(), channel_, bytes_of(queue), bytes_of("fanout"), 0, /*durable=*/1, 0, 0,
                        amqp_empty_table);
  require_reply();
  amqp_queue_bind(state_.get(), channel_, bytes_of(queue), bytes_of(queue), bytes_of(""), amqp_empty_table);
  require_reply();
}

// Closing the channel first makes the broker act on the last acknowledgements.
void AmqpConnection::close() {
  amqp_set_rpc_timeout(state_.get(), &close_patience);
  require(amqp_channel_close(state_.get(), channel_, AMQP_REPLY_SUCCESS));
  require(amqp_connection_close(state_.get(), AMQP_REPLY_SUCCESS));
}

uint64_t AmqpConnection::publish(const Outgoing& message) {
  std::array headers{text_entry("reason", message.reason)};
  amqp_basic_properties_t properties{};
  properties._flags = AMQP_BASIC_DELIVERY_MODE_FLAG |
                      (message.reason.empty() ? AMQP_BASIC_CONTENT_TYPE_FLAG : AMQP_BASIC_HEADERS_FLAG);
  properties.delivery_mode = AMQP_DELIVERY_PERSISTENT;
  properties.content_type = bytes_of("application/json");
  properties.headers = table_of(headers);
  require(amqp_basic_publish(state_.get(), channel_, bytes_of(message.exchange),
                             bytes_of(message.routing_key),
                             /*mandatory=*/1, 0, &properties, bytes_of(message.body)));
  return ++published_;
}

void AmqpConnection::consume(const std::string& queue, const std::string& consumer) {
  amqp_basic_consume_t fields{.queue = bytes_of(queue), .consumer_tag = bytes_of(consumer)};
  send(AMQP_BASIC_CONSUME_METHOD, &fields);
}

void AmqpConnection::cancel(const std::string& consumer) {
  amqp_basic_cancel_t fields{.consumer_tag = bytes_of(consumer)};
  send(AMQP_BASIC_CANCEL_METHOD, &fields);
}

void AmqpConnection::ack(uint64_t tag) {
  require(amqp_basic_ack(state_.get(), channel_, tag, 0));
}

// Unlike a reject, a nack does not count towards a delivery limit on RabbitMQ 4.3.
void AmqpConnection::requeue(uint64_t tag) {
  require(amqp_basic_nack(state_.get(), channel_, tag, 0, /*requeue=*/1));
}

void AmqpConnection::ask_count(const std::string& queue) {
  amqp_queue_declare_t fields{.queue = bytes_of(queue), .passive = 1};
  send(AMQP_QUEUE_DECLARE_METHOD, &fields);
}

std::optional<AmqpEvent> AmqpConnection::next_event() {
  while (true) {
    amqp_maybe_release_buffers(state_.get());
    amqp_frame_t frame{};
    const timeval at_once{};
    const int status = amqp_simple_wait_frame_noblock(state_.get(), &frame, &at_once);
    if (status == AMQP_STATUS_TIMEOUT) return std::nullopt;
    require(status);
    if (auto event = read(frame)) return event;
  }
}

// amqp_read_message would allocate whatever size a sender has chosen.
std::optional<AmqpEvent> AmqpConnection::read(const amqp_frame_t& frame) {
  if (frame.frame_type == AMQP_FRAME_METHOD)
    return read_method(frame.payload.method.id, frame.payload.method.decoded);
  if (frame.frame_type == AMQP_FRAME_HEADER) {
    bytes_to_come_ = frame.payload.properties.body_size;
  } else {
    const std::string_view piece = text_of(frame.payload.body_fragment);
    arriving_.body += piece.substr(0, most_message_bytes + 1 - arriving_.body.size());
    bytes_to_come_ -= piece.size();
  }
  if (bytes_to_come_ > 0) return std::nullopt;
  return std::exchange(arriving_, {});
}

std::optional<AmqpEvent> AmqpConnection::read_method(uint32_t method, const void* fields) {
  switch (method) {
    case AMQP_BASIC_DELIVER_METHOD: {
      const auto& delivery = *static_cast<const amqp_basic_deliver_t*>(fields);
      arriving_ = {delivery.delivery_tag, std::string(text_of(delivery.consumer_tag)),
                   delivery.redelivered != 0};
      return std::nullopt;
    }
    case AMQP_BASIC_ACK_METHOD: {
      const auto& confirmation = *static_cast<const amqp_basic_ack_t*>(fields);
      return Confirmed{confirmation.delivery_tag, confirmation.multiple != 0};
    }
    case AMQP_QUEUE_DECLARE_OK_METHOD:
      return Counted{static_cast<const amqp_queue_declare_ok_t*>(fields)->message_count};
    case AMQP_CONNECTION_BLOCKED_METHOD:
      return Blocked{printable(text_of(static_cast<const amqp_connection_blocked_t*>(fields)->reason))};
    case AMQP_CONNECTION_UNBLOCKED_METHOD: return Blocked{};
    case AMQP_BASIC_NACK_METHOD:
      throw BrokerError(0, "it refused a task, as it does when a queue is at its limit");
    case AMQP_BASIC_RETURN_METHOD:
    case AMQP_BASIC_CANCEL_METHOD: throw BrokerError(AMQP_NOT_FOUND, "a queue was deleted");
    case AMQP_CHANNEL_CLOSE_METHOD: throw refusal_in<amqp_channel_close_t>(fields);
    case AMQP_CONNECTION_CLOSE_METHOD: throw refusal_in<amqp_connection_close_t>(fields);
    default: return std::nullopt;
  }
}

int AmqpConnection::socket() const {
  return amqp_get_sockfd(state_.get());
}

std::string AmqpConnection::server_version() const {
  const amqp_table_t& properties = *amqp_get_server_properties(state_.get());
  for (int i = 0; i < properties.num_entries; ++i) {
    const auto& [key, value] = properties.entries[i];
    if (text_of(key) == "version" && value.kind == AMQP_FIELD_KIND_UTF8)
      return printable(text_of(value.value.bytes), 40);
  }
  return "";
}

}  // namespace ethidx::queue
