// Logs are decoded here from their raw bytes. So the state does not depend on which ABIs, library or
// signatures decoded the stored rows, and never waits for them to be decoded again.
#include "ethidx/abi/decode.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/store/catalog/selection.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "ethidx/store/write/stored_log.hpp"
#include "event_reader.hpp"

namespace ethidx::projection {
namespace {

enum Place {
  block,
  transaction_index,
  log_index,
  timestamp,
  block_hash,
  transaction_hash,
  contract,
  takers,
  body
};

class EvmReader final : public EventReader {
 public:
  EvmReader(pg::Connection& db, const Definition& definition) : EventReader(definition) {
    for (size_t i = 0; i < handlers().size(); ++i) {
      if (!handlers()[i].schedule) by_topic_[abi::topic_of(handlers()[i].event)].push_back(i);
      width_ = std::max(width_, handlers()[i].inputs.size());
    }
    for (const auto& [id, first_block] : definition.first_blocks) {
      Stream stream = store::load_stream(db, id);
      std::set<Hash32> topics;
      for (const auto& [topic, of_topic] : by_topic_) {
        if (stream.filter.topics[0].empty() || stream.filter.topics[0].contains(topic)) topics.insert(topic);
      }
      if (topics.empty()) continue;
      stream.filter.topics[0] = topics;
      sources_.push_back(
          {{stream.chain_id, TaskCode::events, stream.filter, stream.factory_id}, first_block});
    }
  }

  [[nodiscard]] bool may_run(pg::Connection& /*db*/, const Handler& handler) const override {
    return handler.schedule ||
           std::ranges::any_of(sources_, [topic = abi::topic_of(handler.event)](const Source& source) {
             return source.selection.filter.topics[0].contains(topic);
           });
  }

  [[nodiscard]] size_t width() const override { return width_; }

  [[nodiscard]] std::vector<Column> columns(const Handler& handler) const override {
    std::vector<Column> columns;
    columns.reserve(handler.inputs.size());
    for (const Input& input : handler.inputs)
      columns.push_back({input.name, fmt::format("v{}::{}", columns.size() + 1, input.sql_type)});
    return columns;
  }

  [[nodiscard]] std::string query(pg::Connection& /*db*/, BlockRange blocks) const override {
    std::string columns;
    for (const Input& column : identifying_inputs()) columns += fmt::format("{}, ", column.name);
    // One letter for each handler, which is n if the stored ABIs keep it from the event.
    std::vector<std::string> letters;
    letters.reserve(handlers().size());
    for (const Handler& handler : handlers())
      letters.push_back(
          handler.condition ? fmt::format("CASE WHEN {} THEN 'y' ELSE 'n' END", *handler.condition) : "'y'");
    columns += join(letters, " || ") + ", ";
    std::vector<std::string> selected;
    selected.reserve(sources_.size());
    for (const auto& [selection, first_block] : sources_)
      selected.push_back(store::selected_events(selection, blocks.within({first_block, max_block})));
    return fmt::format(
        R"(SELECT {}{} FROM events WHERE chain_id = {} AND block_number BETWEEN {} AND {} AND (({}))
                          ORDER BY block_number, transaction_index, log_index)",
        columns, store::body_columns, definition().chain_id, blocks.from, blocks.to,
        selected.empty() ? "false" : join(selected, ") OR ("));
  }

  void add_calls(std::span<const pg::Row> events, Batch& batch) const override {
    decode_each(events, batch, [&](size_t handler, const pg::Row& event, const Params& params) {
      add_call(batch, handler, event, takers, params);
    });
  }

  [[nodiscard]] std::string describe(const pg::Row& event) const override {
    const size_t handler = by_topic_.at(store::body_in(event, body).topic_slots[0]).front();
    return fmt::format("the {} at log {} of block {} (transaction {})", handlers()[handler].event.name,
                       event.view(log_index), event.view(block), event.view(transaction_hash));
  }

 protected:
  [[nodiscard]] std::vector<PendingRun> pending_runs(std::span<const pg::Row> events,
                                                     Batch& batch) const override {
    std::vector<PendingRun> runs;
    decode_each(events, batch, [&](size_t handler, const pg::Row& event, const Params& params) {
      PendingRun& run = runs.emplace_back(PendingRun{
          event.integer(block), handler, event, {event.integer(block), event.hex<Hash32>(block_hash)}});
      for (int column = 0; column < takers; ++column) run.values.emplace_back(event.view(column));
      for (size_t i = 0; i < params.size(); ++i) run.values.emplace_back(params[i]);
    });
    return runs;
  }

 private:
  /// Calls `take` with each handler that an event is for, and the event's parameters. It counts the others.
  template <class Take>
  void decode_each(std::span<const pg::Row> events, Batch& batch, Take take) const {
    Params params;
    for (const pg::Row& event : events) {
      const LogBody log = store::body_in(event, body);
      bool is_taken = false;
      bool has_their_topics = false;
      for (const size_t handler : by_topic_.at(log.topic_slots[0])) {
        if (event.view(takers).at(handler) == 'n') continue;
        const abi::Declaration& declaration = handlers()[handler].event;
        if (abi::decode(declaration, log, abi::Fit::tolerant, params)) {
          take(handler, event, params);
          is_taken = true;
        }
        has_their_topics |=
            1 + std::ranges::count(declaration.parameters, true, &abi::Parameter::indexed) == log.topic_count;
      }
      if (is_taken) continue;
      SkippedLogs& skipped = has_their_topics ? batch.malformed : batch.other_events;
      if (skipped.count++ == 0) skipped.first = describe(event);
    }
  }

  struct Source {
    store::Selection selection;
    BlockNumber first_block = 0;
  };

  std::map<Hash32, std::vector<size_t>> by_topic_;
  std::vector<Source> sources_;
  size_t width_ = 0;
};

}  // namespace

std::unique_ptr<EventReader> make_evm_reader(pg::Connection& db, const Definition& definition) {
  return std::make_unique<EvmReader>(db, definition);
}

}  // namespace ethidx::projection
