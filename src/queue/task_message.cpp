#include "ethidx/queue/task_message.hpp"

#include <simdjson.h>

#include <boost/json.hpp>

#include "ethidx/base/errors.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::queue {
namespace {

using simdjson::dom::element;

constexpr std::array<std::string_view, 12> known_keys{
    "task",         "chain_id", "from_block", "to_block", "stream",        "verify",
    "verify_up_to", "attempts", "failed_on",  "database", "cross_checked", "other_streams"};
constexpr int64_t most_attempts = 1000;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

class Fields {
 public:
  explicit Fields(simdjson::dom::object object) : object_(object) {}

  [[nodiscard]] bool has(std::string_view key) const { return object_[key].error() == simdjson::SUCCESS; }

  [[nodiscard]] element at(std::string_view key) const {
    if (!has(key)) throw Error("it is not a task, since it lacks `{}`", key);
    return object_[key].value_unsafe();
  }

  [[nodiscard]] std::string_view text(std::string_view key) const {
    std::string_view value;
    if (at(key).get(value) != simdjson::SUCCESS || value.find('\0') != std::string_view::npos)
      throw Error("`{}` is not text", key);
    return value;
  }

  [[nodiscard]] int64_t number(std::string_view key, int64_t least, int64_t most) const {
    int64_t value = 0;
    if (at(key).get(value) != simdjson::SUCCESS || value < least || value > most)
      throw Error("`{}` is not a whole number from {} to {}", key, least, most);
    return value;
  }

  [[nodiscard]] Verification level(std::string_view key) const {
    if (const auto known = parse_verification(text(key))) return *known;
    throw Error("`{}` is not checked, bloom or receipts", key);
  }

  [[nodiscard]] std::vector<std::string> texts(std::string_view key) const {
    simdjson::dom::array list;
    if (at(key).get(list) != simdjson::SUCCESS) throw Error("`{}` is not a list", key);
    std::vector<std::string> texts;
    for (const element item : list) {
      std::string_view value;
      if (item.get(value) != simdjson::SUCCESS || value.find('\0') != std::string_view::npos)
        throw Error("`{}` is not a list of texts", key);
      texts.emplace_back(value);
    }
    return texts;
  }

  [[nodiscard]] std::vector<RpcId> ids(std::string_view key) const {
    simdjson::dom::array list;
    if (at(key).get(list) != simdjson::SUCCESS) throw Error("`{}` is not a list", key);
    std::vector<RpcId> ids;
    for (const element id : list) {
      if (id.get(ids.emplace_back()) != simdjson::SUCCESS) throw Error("`{}` is not a list of ids", key);
    }
    return ids;
  }

 private:
  simdjson::dom::object object_;
};

Task read_task(const Fields& fields) {
  const auto code = parse_task_code(fields.text("task"));
  if (!code) throw Error("the task code '{}' is unknown", printable(fields.text("task"), 60));
  Task task{*code, fields.number("chain_id", INT64_MIN, INT64_MAX), "all"};
  task.blocks = {fields.number("from_block", 0, max_block - 1), fields.number("to_block", 0, max_block - 1)};
  if (task.blocks.empty()) throw Error("`from_block` is after `to_block`");
  if (fields.has("stream")) task.stream = fields.text("stream");
  if (fields.has("attempts")) task.attempts = static_cast<int>(fields.number("attempts", 0, most_attempts));
  if (fields.has("failed_on")) task.failed_on = fields.ids("failed_on");
  if (fields.has("verify") && fields.text("verify") != "auto") {
    const Verification least = fields.level("verify");
    task.levels = {least, fields.has("verify_up_to") ? std::max(least, fields.level("verify_up_to")) : least,
                   fields.has("cross_checked")};
  }
  task.is_foreign = !fields.has("database");
  // A planner shares a fetch only among streams whose filters suit each other.
  if (fields.has("other_streams") && task.is_foreign)
    throw Error("only a planner may give `other_streams`; publish a task for each stream");
  if (fields.has("other_streams")) task.other_streams = fields.texts("other_streams");
  return task;
}

}  // namespace

std::string task_to_json(const Task& task, std::string_view database) {
  boost::json::object message{{"task", to_string(task.code)},
                              {"chain_id", task.chain_id},
                              {"from_block", task.blocks.from},
                              {"to_block", task.blocks.to},
                              {"stream", task.stream}};
  if (task.levels) {
    message["verify"] = to_string(task.levels->least);
    message["verify_up_to"] = to_string(task.levels->most);
    if (task.levels->cross_checked) message["cross_checked"] = true;
  }
  if (!task.other_streams.empty())
    message["other_streams"] = boost::json::array(task.other_streams.begin(), task.other_streams.end());
  if (task.attempts > 0) message["attempts"] = task.attempts;
  if (!task.failed_on.empty())
    message["failed_on"] = boost::json::array(task.failed_on.begin(), task.failed_on.end());
  if (!task.is_foreign) message["database"] = database;
  return boost::json::serialize(message);
}

Task task_from_json(std::string_view text, std::string_view database) {
  if (text.size() > most_message_bytes) throw Error("it is larger than {} bytes", most_message_bytes);
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  simdjson::dom::parser parser;
  simdjson::dom::object object;
  if (parser.parse(simdjson::padded_string(text)).get(object) != simdjson::SUCCESS)
    throw Error("it is not a JSON object");

  const Fields fields(object);
  Task task = read_task(fields);
  // A key such as `address` was meant to narrow the task, and must not be passed over.
  for (const auto [key, value] : object) {
    if (std::ranges::find(known_keys, key) == known_keys.end())
      throw Error("a task has no key `{}`", printable(key, 60));
  }
  if (!task.is_foreign && fields.text("database") != database)
    throw Error("it was planned for another database or schema; give each its own --queue-prefix");
  return task;
}

}  // namespace ethidx::queue
