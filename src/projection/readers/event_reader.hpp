#pragma once

#include "batch.hpp"
#include "calls/runs.hpp"
#include "ethidx/model/decoding.hpp"
#include "ethidx/projection/registry.hpp"

namespace ethidx::projection {

/// A column that a handler's SQL sees.
struct Column {
  std::string name;
  std::string value;  ///< SQL over the input's text columns, `v1` and on.
};

/// Turns one kind of chain's stored events into a projection's calls. Any thread may use it.
class EventReader {
 public:
  explicit EventReader(const Definition& definition);
  virtual ~EventReader() = default;

  [[nodiscard]] const Definition& definition() const { return definition_; }
  [[nodiscard]] const std::vector<Handler>& handlers() const { return handlers_; }

  [[nodiscard]] bool asks_the_chain() const {
    return std::ranges::any_of(handlers_, &Handler::asks_the_chain);
  }
  [[nodiscard]] bool has_schedules() const {
    return std::ranges::any_of(handlers_, [](const Handler& one) { return one.schedule.has_value(); });
  }

  /// False if no stream can carry its event.
  [[nodiscard]] virtual bool may_run(pg::Connection& db, const Handler& handler) const = 0;

  /// How many text columns the input has.
  [[nodiscard]] virtual size_t width() const = 0;
  [[nodiscard]] virtual std::vector<Column> columns(const Handler& handler) const = 0;
  /// Selects the events of `blocks` in chain order, each with its block first.
  [[nodiscard]] virtual std::string query(pg::Connection& db, BlockRange blocks) const = 0;
  virtual void add_calls(std::span<const pg::Row> events, Batch& batch) const = 0;
  /// In place of that, if it `asks_the_chain`.
  void add_calls_asking(std::span<const pg::Row> events, const PeriodBounds& bounds, ChainAnswers& chain,
                        Batch& batch) const;
  /// Names a row of that query for a person.
  [[nodiscard]] virtual std::string describe(const pg::Row& event) const = 0;

 protected:
  /// The call's values are the event's first `copied` columns, and then `more`.
  void add_call(Batch& batch, size_t handler, const pg::Row& event, int copied, const Params& more) const;

  /// The runs for the events, with the values that the events themselves give.
  [[nodiscard]] virtual std::vector<PendingRun> pending_runs(std::span<const pg::Row> /*events*/,
                                                             Batch& /*batch*/) const {
    return {};
  }

 private:
  /// Returns where the row begins.
  size_t begin_input_row(Batch& batch, size_t handler) const;

  Definition definition_;
  std::vector<Handler> handlers_;
};

std::unique_ptr<EventReader> make_reader(pg::Connection& db, const Definition& definition);
std::unique_ptr<EventReader> make_evm_reader(pg::Connection& db, const Definition& definition);
std::unique_ptr<EventReader> make_aptos_reader(const Definition& definition);

}  // namespace ethidx::projection
