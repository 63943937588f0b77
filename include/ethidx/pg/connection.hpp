#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "ethidx/base/errors.hpp"
#include "ethidx/base/hex.hpp"

struct pg_conn;
struct pg_result;

namespace ethidx::pg {

class DatabaseError : public Error {
 public:
  /// Where PostgreSQL has found a mistake.
  struct Place {
    std::string sql;
    size_t offset = 0;         ///< In bytes.
    bool is_internal = false;  ///< `sql` is a function's body or what it executes, not the statement sent.
  };

  /// An empty `state` means that the connection failed.
  DatabaseError(std::string state, const std::string& message)
      : Error("{}", message), state_(std::move(state)) {}

  [[nodiscard]] const std::string& state() const { return state_; }
  /// True if the same work may succeed later, on a new connection.
  [[nodiscard]] bool passing() const;

  std::optional<Place> place;

 private:
  std::string state_;
};

using Argument = std::optional<std::string>;

inline Argument to_argument(std::string_view text) {
  return std::string(text);
}

template <class Number>
requires std::is_arithmetic_v<Number> Argument to_argument(Number number) {
  return fmt::format("{}", number);
}

template <size_t size>
Argument to_argument(const std::array<uint8_t, size>& bytes) {
  return to_hex(bytes);
}

template <class Value>
Argument to_argument(const std::vector<Value>& values);

template <class Value>
Argument to_argument(const std::optional<Value>& value) {
  return value ? to_argument(*value) : std::nullopt;
}

std::string array_literal(const std::vector<Argument>& elements);

template <class Value>
Argument to_argument(const std::vector<Value>& values) {
  std::vector<Argument> elements;
  elements.reserve(values.size());
  for (const Value& value : values) elements.push_back(to_argument(value));
  return array_literal(elements);
}

/// One row of a result, which must outlive it.
class Row {
 public:
  Row(const pg_result* result, int index) : result_(result), index_(index) {}

  [[nodiscard]] bool is_null(int column) const;
  [[nodiscard]] std::string_view view(int column) const;
  [[nodiscard]] std::string text(int column) const { return std::string(view(column)); }
  [[nodiscard]] bool boolean(int column) const { return view(column) == "t"; }
  [[nodiscard]] int64_t integer(int column) const;
  [[nodiscard]] std::optional<std::string> optional_text(int column) const;
  [[nodiscard]] std::optional<int64_t> optional_integer(int column) const;
  [[nodiscard]] std::optional<double> optional_real(int column) const;
  /// The elements of an array that was selected as `array_to_string(..., E'\n')`.
  [[nodiscard]] std::vector<std::string> lines(int column) const;

  template <class Fixed>
  [[nodiscard]] Fixed hex(int column) const {
    return parse_stored_hex<Fixed>(view(column));
  }

  template <class Fixed>
  static Fixed parse_stored_hex(std::string_view text) {
    Fixed bytes{};
    if (!read_hex(text, bytes))
      throw Error("the database holds a value that is not {} bytes of hex", bytes.size());
    return bytes;
  }

 private:
  const pg_result* result_;
  int index_;
};

struct ResultColumn {
  std::string name;
  int64_t type_id = 0;  ///< In `pg_type`.
};

class Result {
 public:
  explicit Result(pg_result* result);

  [[nodiscard]] auto begin() const { return rows_.begin(); }
  [[nodiscard]] auto end() const { return rows_.end(); }
  [[nodiscard]] size_t size() const { return rows_.size(); }
  [[nodiscard]] bool empty() const { return rows_.empty(); }
  [[nodiscard]] const Row& front() const { return rows_.at(0); }
  [[nodiscard]] int64_t affected() const;
  [[nodiscard]] std::vector<ResultColumn> columns() const;

 private:
  std::shared_ptr<pg_result> result_;
  std::vector<Row> rows_;
};

struct Notification {
  std::string channel;
  std::string payload;
};

/// One connection, for one thread at a time. Once `stop` is requested, a query that waits is cancelled.
class Connection {
 public:
  Connection(const std::string& location, std::stop_token stop);

  template <class... Values>
  Result query(const std::string& sql, const Values&... values) {
    return execute(sql, {to_argument(values)...});
  }

  /// As `query`, for a statement that comes often: the server parses it once, and may keep its plan. So it
  /// must not read a partitioned table, whose best plan depends on the values.
  template <class... Values>
  Result prepared(const std::string& sql, const Values&... values) {
    deferred_.push_back({sql, {to_argument(values)...}});
    return send_deferred();
  }

  /// As `prepared`, where the result is of no use. In a transaction it waits to share a round trip with the
  /// next statement, which then throws its error.
  template <class... Values>
  void defer(const std::string& sql, const Values&... values) {
    deferred_.push_back({sql, {to_argument(values)...}});
    if (!is_in_transaction()) send_deferred();
  }

  /// Call it after DEALLOCATE ALL.
  void forget_prepared() { statement_names_.clear(); }

  /// Any number of statements, with no arguments.
  void script(const std::string& sql);

  /// Hands each row of one query to `take` as it arrives, so that the result may be of any size.
  void stream(const std::string& sql, const std::function<void(const Row&)>& take,
              const std::vector<Argument>& arguments = {});

  /// The columns that one statement would give. It is not run.
  std::vector<ResultColumn> describe(const std::string& sql);

  /// For a role's PASSWORD, so that the server's log cannot come to hold the plain text.
  [[nodiscard]] std::string password_verifier(const std::string& role, const std::string& password) const;

  /// Binary COPY into `target`, a table with or without its columns. `pieces` hold whole rows.
  void copy(const std::string& target, std::span<const std::string_view> pieces);

  [[nodiscard]] std::string database_name() const;
  [[nodiscard]] int server_version() const;
  [[nodiscard]] std::string server_encoding() const;

  /// No other connection of this process has the same.
  [[nodiscard]] int64_t serial() const { return serial_; }
  /// Whether it is outside a transaction, and the server has not closed it.
  [[nodiscard]] bool is_reusable() const;
  void set_stop_token(std::stop_token stop) { stop_ = std::move(stop); }

  /// What has arrived on the channels that it listens to. It does not wait.
  std::vector<Notification> take_notifications();
  /// It becomes readable when a notification arrives.
  [[nodiscard]] int socket() const;

 private:
  struct Statement {
    std::string sql;
    std::vector<Argument> arguments;
  };

  [[nodiscard]] bool is_in_transaction() const;
  /// Sends them in one pipeline, and returns the result of the last.
  Result send_deferred();
  Result await_pipeline();
  Result execute(const std::string& sql, const std::vector<Argument>& arguments);
  Result await_result(std::string_view sent = {});
  void await_input();
  void flush();
  void await_socket(short events);
  void require(bool succeeded) const;

  std::shared_ptr<pg_conn> connection_;
  std::stop_token stop_;
  int64_t serial_ = 0;
  std::vector<Statement> deferred_;
  std::map<std::string, std::string> statement_names_;  ///< By their SQL.
  int64_t statements_prepared_ = 0;
};

std::string quote_identifier(std::string_view name);
/// For the statements that take no arguments, such as CREATE VIEW.
std::string quote_literal(std::string_view text);

}  // namespace ethidx::pg
