#include "frames.hpp"

#include "ethidx/base/text.hpp"
#include "parse/fields.hpp"

namespace ethidx::evm {
namespace {

using simdjson::dom::array;
using simdjson::dom::element;
using simdjson::dom::object;

constexpr std::string_view a_trace = "a trace";
constexpr size_t longest_type = 20;
constexpr size_t longest_error = 200;

/// Nothing if the member is absent.
template <class Read>
auto optional_member(object fields, std::string_view name, Read read) -> decltype(read(element())) {
  const std::optional<element> json = member(fields, name);
  if (!json) return std::nullopt;
  return required(read(*json), "a trace's " + std::string(name));
}

/// A failed creation has its address as absent, empty or zero.
std::optional<Address> frame_address(object fields, std::string_view name) {
  const std::optional<element> json = member(fields, name);
  return json && bytes_in(*json) == Bytes() ? std::nullopt : optional_member(fields, name, address_in);
}

Bytes frame_bytes(object fields, std::string_view name) {
  return optional_member(fields, name, bytes_in).value_or(Bytes());
}

/// Old tracers give a failed call a gas figure that has underflowed.
std::optional<int64_t> frame_gas(object fields, std::string_view name) {
  const std::optional<element> json = member(fields, name);
  return json ? quantity_in(*json) : std::nullopt;
}

std::optional<std::string> error_of(object fields) {
  const std::optional<element> json = member(fields, "error");
  if (!json) return std::nullopt;
  std::string_view text;
  if (json->get(text) != simdjson::SUCCESS) return printable(simdjson::minify(*json), longest_error);
  return text.empty() ? std::nullopt : std::optional(printable(text, longest_error));
}

std::string frame_type(object fields, std::string_view name) {
  return to_lower(printable(expect<std::string_view>(fields[name], "a trace's type"), longest_type));
}

std::vector<element> items_of(object fields, std::string_view name) {
  std::vector<element> items;
  if (const std::optional<element> list = member(fields, name)) {
    for (const element item : expect<array>(*list, a_trace)) items.push_back(item);
  }
  return items;
}

LogBody frame_log(object fields) {
  constexpr std::string_view what = "a trace's log";
  LogBody log{.address = required(frame_address(fields, "address"), what)};
  for (const element topic : items_of(fields, "topics")) {
    if (log.topic_count == max_topics) malformed(what);
    log.topic_slots.at(log.topic_count++) = required(word_in(topic), what);
  }
  log.data = frame_bytes(fields, "data");
  return log;
}

// The parser's limit on nesting bounds the recursion.
void add_frames(CallTree& tree, element json, size_t depth) {
  const auto fields = expect<object>(json, a_trace);
  const size_t own = tree.frames.size();
  tree.frames.push_back({depth, frame_type(fields, "type"), frame_address(fields, "from"),
                         frame_address(fields, "to"), optional_member(fields, "value", big_quantity_in),
                         frame_bytes(fields, "input"), frame_bytes(fields, "output"),
                         frame_gas(fields, "gas"), frame_gas(fields, "gasUsed"), error_of(fields)});
  const std::vector<element> children = items_of(fields, "calls");
  auto child = children.begin();
  for (const element item : items_of(fields, "logs")) {
    const auto log = expect<object>(item, "a trace's log");
    const std::optional<int64_t> position = optional_member(log, "position", quantity_in);
    tree.has_logs_in_order &= position.has_value();
    for (; child != children.end() && child - children.begin() < position.value_or(0); ++child)
      add_frames(tree, *child, depth + 1);
    tree.logs.push_back({own, frame_log(log)});
  }
  for (; child != children.end(); ++child) add_frames(tree, *child, depth + 1);
}

Frame flat_frame(object entry, const std::string& kind) {
  const auto action = expect<object>(entry["action"], "a trace's action");
  if (kind == "suicide" || kind == "selfdestruct") {
    return {.type = "selfdestruct",
            .from = frame_address(action, "address"),
            .to = frame_address(action, "refundAddress"),
            .value = optional_member(action, "balance", big_quantity_in)};
  }
  const bool creates = kind.starts_with("create");
  const std::string_view type_member = creates ? "creationMethod" : "callType";
  Frame frame{.type = member(action, type_member) ? frame_type(action, type_member) : kind,
              .from = frame_address(action, "from"),
              .to = frame_address(action, "to"),
              .value = optional_member(action, "value", big_quantity_in),
              .input = frame_bytes(action, creates ? "init" : "input"),
              .gas = frame_gas(action, "gas"),
              .error = error_of(entry)};
  if (const std::optional<element> json = member(entry, "result")) {
    const auto result = expect<object>(*json, "a trace's result");
    if (creates) frame.to = frame_address(result, "address");
    frame.output = frame_bytes(result, member(result, "code") ? "code" : "output");
    frame.gas_used = frame_gas(result, "gasUsed");
  }
  return frame;
}

/// Follows the paths of one transaction's entries, which must come depth first and leave none out.
class PathCheck {
 public:
  [[nodiscard]] bool is_whole() const {
    return is_sound_ && std::ranges::all_of(open_, [](const Open& one) { return one.met == one.children; });
  }

  /// Returns the entry's depth.
  size_t take(object entry, bool is_first) {
    const std::vector<element> path = items_of(entry, "traceAddress");
    is_sound_ &= path.empty() == is_first && path.size() <= open_.size();
    if (!is_sound_) return 0;
    for (; open_.size() > path.size(); open_.pop_back())
      is_sound_ &= open_.back().met == open_.back().children;
    if (!open_.empty()) ++open_.back().met;
    for (size_t depth = 0; depth < path.size(); ++depth)
      is_sound_ &= quantity_in(path[depth]) == open_[depth].met - 1;
    open_.push_back({expect_quantity(entry["subtraces"], "a trace's subtraces")});
    return path.size();
  }

 private:
  struct Open {
    int64_t children = 0;
    int64_t met = 0;
  };

  std::vector<Open> open_;
  bool is_sound_ = true;
};

}  // namespace

CallTree parse_call_tree(element json) {
  CallTree tree;
  add_frames(tree, json, 0);
  return tree;
}

std::vector<CallTree> parse_call_trees(element json) {
  std::vector<CallTree> trees;
  for (const element item : expect<array>(json, "a block's traces")) {
    const auto fields = expect<object>(item, a_trace);
    // Some providers give the root call with no wrapper.
    const std::optional<element> root = member(fields, "type") ? item : member(fields, "result");
    CallTree& tree = trees.emplace_back(root ? parse_call_tree(*root) : CallTree());
    if (!root) tree.failure = error_of(fields).value_or("it gave no result");
    tree.transaction = optional_member(fields, "txHash", word_in);
    if (tree.transaction == Hash32{}) tree.transaction.reset();
    // geth came to count it shortly before it came to name the transaction.
    tree.counts_intrinsic_gas = tree.transaction.has_value();
  }
  return trees;
}

FlatTraces parse_flat_traces(element json) {
  FlatTraces flat;
  std::vector<PathCheck> paths;
  for (const element item : expect<array>(json, "a block's traces")) {
    const auto entry = expect<object>(item, a_trace);
    if (const auto block = optional_member(entry, "blockHash", word_in)) flat.block_hashes.insert(*block);
    const std::string kind = frame_type(entry, "type");
    if (kind == "reward") continue;
    const Hash32 transaction = expect_hash(entry["transactionHash"], "a trace's transactionHash");
    const bool is_first = flat.trees.empty() || flat.trees.back().transaction != transaction;
    if (is_first) {
      flat.trees.push_back({transaction});
      paths.emplace_back();
    }
    flat.trees.back().frames.emplace_back(flat_frame(entry, kind)).depth = paths.back().take(entry, is_first);
  }
  for (size_t i = 0; i < paths.size(); ++i) {
    if (!paths[i].is_whole()) flat.trees[i].failure = "its list of calls has gaps";
  }
  return flat;
}

}  // namespace ethidx::evm
