#include "ethidx/pg/connection.hpp"

#include <libpq-fe.h>
#include <poll.h>

#include <future>
#include <utility>

#include "connect.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/base/time.hpp"

namespace ethidx::pg {
namespace {

using namespace std::string_view_literals;

constexpr int poll_ms = 100;
constexpr size_t copy_message_bytes = 128 << 10;
constexpr std::string_view copy_header = "PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0"sv;
constexpr std::string_view copy_trailer = "\xff\xff";

std::string field_of(const PGresult* result, int code) {
  const char* field = PQresultErrorField(result, code);
  return field == nullptr ? "" : field;
}

std::optional<DatabaseError::Place> place_of(const PGresult* result, std::string_view sent) {
  const auto internal = parse_integer(field_of(result, PG_DIAG_INTERNAL_POSITION));
  const auto position = internal ? internal : parse_integer(field_of(result, PG_DIAG_STATEMENT_POSITION));
  if (!position || (!internal && sent.empty())) return std::nullopt;
  DatabaseError::Place place{internal ? field_of(result, PG_DIAG_INTERNAL_QUERY) : std::string(sent), 0,
                             internal.has_value()};
  // PostgreSQL counts characters, from 1.
  for (int64_t passed = 1; passed < *position && place.offset < place.sql.size(); ++passed)
    place.offset +=
        static_cast<size_t>(PQmblenBounded(&place.sql[place.offset], pg_char_to_encoding("UTF8")));
  return place;
}

DatabaseError error_of(const PGresult* result, std::string_view sent = {}) {
  const std::string state = field_of(result, PG_DIAG_SQLSTATE);
  std::string message =
      state.empty() ? PQresultErrorMessage(result) : field_of(result, PG_DIAG_MESSAGE_PRIMARY);
  if (const std::string detail = field_of(result, PG_DIAG_MESSAGE_DETAIL); !detail.empty())
    message += ": " + detail;
  DatabaseError error(state, printable(message, 400));
  error.place = place_of(result, sent);
  return error;
}

void log_notice(void* /*context*/, const char* message) {
  log::debug("PostgreSQL: {}", printable(message));
}

// PQcancel waits without limit for a server that has frozen, hence the thread.
void cancel_query(PGconn* connection) {
  std::packaged_task<void()> send(
      [cancel = std::shared_ptr<PGcancel>(PQgetCancel(connection), PQfreeCancel)] {
        std::array<char, 256> ignored{};
        PQcancel(cancel.get(), ignored.data(), ignored.size());
      });
  const std::future<void> sent = send.get_future();
  std::thread(std::move(send)).detach();
  sent.wait_for(300ms);
}

std::vector<const char*> pointers_to(const std::vector<Argument>& arguments) {
  std::vector<const char*> values;
  values.reserve(arguments.size());
  for (const Argument& argument : arguments) values.push_back(argument ? argument->c_str() : nullptr);
  return values;
}

bool becomes_ready(const PGconn* connection, short events) {
  pollfd socket{.fd = PQsocket(connection), .events = events};
  return socket.fd < 0 || poll(&socket, 1, poll_ms) > 0;
}

}  // namespace

bool DatabaseError::passing() const {
  // Lost connections, deadlocks, a full disk or connection table, shutdowns, idle limits, and a primary that
  // has become a standby.
  for (const std::string_view prefix : {"08", "40", "53", "57P", "25P03", "25006"}) {
    if (state_.starts_with(prefix)) return true;
  }
  return state_.empty();
}

std::string array_literal(const std::vector<Argument>& elements) {
  std::string literal = "{";
  for (const Argument& element : elements) {
    if (literal.size() > 1) literal += ',';
    if (!element) {
      literal += "NULL";
      continue;
    }
    literal += '"';
    for (const char letter : *element) {
      if (letter == '"' || letter == '\\') literal += '\\';
      literal += letter;
    }
    literal += '"';
  }
  return literal + "}";
}

std::string quote_identifier(std::string_view name) {
  std::string quoted = "\"";
  for (const char letter : name) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string quote_literal(std::string_view text) {
  std::string quoted = "E'";
  for (const char letter : text) quoted.append(letter == '\'' || letter == '\\' ? 2 : 1, letter);
  return quoted + '\'';
}

Connection::Connection(const std::string& location, std::stop_token stop) : stop_(std::move(stop)) {
  static std::atomic<int64_t> connections_made = 0;
  serial_ = ++connections_made;
  connection_ = connect_to(location, stop_);
  require(PQstatus(connection_.get()) == CONNECTION_OK);
  PQsetNoticeProcessor(connection_.get(), log_notice, nullptr);
  require(PQsetnonblocking(connection_.get(), 1) == 0);
}

void Connection::require(bool succeeded) const {
  if (succeeded) return;
  const std::vector<std::string_view> lines = lines_of(PQerrorMessage(connection_.get()));
  throw DatabaseError("", lines.empty() ? "the connection was lost" : printable(lines.front(), 400));
}

bool Connection::is_in_transaction() const {
  return PQtransactionStatus(connection_.get()) == PQTRANS_INTRANS;
}

Result Connection::send_deferred() {
  if (deferred_.empty()) return Result(nullptr);
  PGconn* const connection = connection_.get();
  require(PQenterPipelineMode(connection) == 1);
  for (const auto& [sql, arguments] : std::exchange(deferred_, {})) {
    const auto [entry, is_new] = statement_names_.try_emplace(sql);
    if (is_new) entry->second = fmt::format("ethidx_{}", ++statements_prepared_);
    const char* const name = entry->second.c_str();
    const std::vector<const char*> values = pointers_to(arguments);
    const auto count = static_cast<int>(values.size());
    if (is_new) require(PQsendPrepare(connection, name, sql.c_str(), count, nullptr) == 1);
    require(PQsendQueryPrepared(connection, name, count, values.data(), nullptr, nullptr, 0) == 1);
  }
  require(PQpipelineSync(connection) == 1);
  return await_pipeline();
}

Result Connection::await_pipeline() {
  Result last(nullptr);
  std::optional<DatabaseError> failure;
  while (true) {
    await_input();
    PGresult* const result = PQgetResult(connection_.get());
    if (result == nullptr) {
      require(PQstatus(connection_.get()) == CONNECTION_OK);
      continue;
    }
    Result owned(result);
    if (PQresultStatus(result) == PGRES_PIPELINE_SYNC) break;
    if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
      // Only after a plain ERROR does the server go on to the end of the pipeline.
      if (field_of(result, PG_DIAG_SEVERITY_NONLOCALIZED) != "ERROR") throw error_of(result);
      failure = error_of(result);
    }
    last = std::move(owned);
  }
  require(PQexitPipelineMode(connection_.get()) == 1);
  if (!failure) return last;
  // The statements after the error were skipped, and some of them may have been about to be prepared.
  forget_prepared();
  throw DatabaseError(*failure);
}

Result Connection::execute(const std::string& sql, const std::vector<Argument>& arguments) {
  send_deferred();
  const std::vector<const char*> values = pointers_to(arguments);
  require(PQsendQueryParams(connection_.get(), sql.c_str(), static_cast<int>(values.size()), nullptr,
                            values.data(), nullptr, nullptr, 0) == 1);
  return await_result();
}

void Connection::script(const std::string& sql) {
  send_deferred();
  require(PQsendQuery(connection_.get(), sql.c_str()) == 1);
  await_result(sql);
}

void Connection::stream(const std::string& sql, const std::function<void(const Row&)>& take,
                        const std::vector<Argument>& arguments) {
  send_deferred();
  const std::vector<const char*> values = pointers_to(arguments);
  require(PQsendQueryParams(connection_.get(), sql.c_str(), static_cast<int>(values.size()), nullptr,
                            values.data(), nullptr, nullptr, 0) == 1 &&
          PQsetSingleRowMode(connection_.get()) == 1);
  while (true) {
    await_input();
    PGresult* const result = PQgetResult(connection_.get());
    if (result == nullptr) return;
    const Result rows(result);
    if (PQresultStatus(result) == PGRES_FATAL_ERROR) throw error_of(result);
    for (const Row& row : rows) take(row);
  }
}

std::vector<ResultColumn> Connection::describe(const std::string& sql) {
  send_deferred();
  require(PQsendPrepare(connection_.get(), "", sql.c_str(), 0, nullptr) == 1);
  await_result(sql);
  require(PQsendDescribePrepared(connection_.get(), "") == 1);
  return await_result().columns();
}

std::string Connection::password_verifier(const std::string& role, const std::string& password) const {
  const std::unique_ptr<char, decltype(&PQfreemem)> verifier(
      PQencryptPasswordConn(connection_.get(), password.c_str(), role.c_str(), "scram-sha-256"), PQfreemem);
  require(verifier != nullptr);
  return verifier.get();
}

void Connection::copy(const std::string& target, std::span<const std::string_view> pieces) {
  const auto send = [this](std::string_view bytes) {
    for (size_t at = 0; at < bytes.size(); at += copy_message_bytes) {
      const std::string_view message = bytes.substr(at, copy_message_bytes);
      require(PQputCopyData(connection_.get(), message.data(), static_cast<int>(message.size())) == 1);
      flush();
    }
  };
  script(fmt::format("COPY {} FROM STDIN (FORMAT binary)", target));
  send(copy_header);
  for (const std::string_view piece : pieces) send(piece);
  send(copy_trailer);
  require(PQputCopyEnd(connection_.get(), nullptr) == 1);
  await_result();
}

Result Connection::await_result(std::string_view sent) {
  Result last(nullptr);
  while (true) {
    await_input();
    PGresult* const result = PQgetResult(connection_.get());
    if (result == nullptr) return last;
    last = Result(result);
    // The server outlives an ERROR, and the connection serves again once the end of the reply is read.
    if (field_of(result, PG_DIAG_SEVERITY_NONLOCALIZED) == "ERROR") await_result();
    if (PQresultStatus(result) == PGRES_FATAL_ERROR) throw error_of(result, sent);
    if (PQresultStatus(result) == PGRES_COPY_IN) return last;
  }
}

void Connection::await_input() {
  flush();
  while (PQisBusy(connection_.get()) != 0) await_socket(POLLIN);
}

void Connection::flush() {
  for (int unsent = 0; (unsent = PQflush(connection_.get())) != 0; await_socket(POLLIN | POLLOUT))
    require(unsent == 1);
}

void Connection::await_socket(short events) {
  while (!becomes_ready(connection_.get(), events)) {
    if (!stop_.stop_requested()) continue;
    cancel_query(connection_.get());
    throw Cancelled();
  }
  require(PQconsumeInput(connection_.get()) == 1);
}

// An idle connection has nothing to read, except for the server's last words.
bool Connection::is_reusable() const {
  pollfd input{.fd = socket(), .events = POLLIN};
  return PQtransactionStatus(connection_.get()) == PQTRANS_IDLE && poll(&input, 1, 0) == 0;
}

std::vector<Notification> Connection::take_notifications() {
  require(PQconsumeInput(connection_.get()) == 1);
  std::vector<Notification> arrived;
  while (PGnotify* const notification = PQnotifies(connection_.get())) {
    arrived.push_back({notification->relname, notification->extra});
    PQfreemem(notification);
  }
  return arrived;
}

int Connection::socket() const {
  return PQsocket(connection_.get());
}

std::string Connection::database_name() const {
  return PQdb(connection_.get());
}

int Connection::server_version() const {
  return PQserverVersion(connection_.get());
}

std::string Connection::server_encoding() const {
  const char* encoding = PQparameterStatus(connection_.get(), "server_encoding");
  return encoding == nullptr ? "" : encoding;
}

}  // namespace ethidx::pg
