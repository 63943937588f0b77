#include "rules.hpp"

#include <algorithm>
#include <array>

#include "ethidx/base/text.hpp"
#include "ethidx/base/toml.hpp"

namespace ethidx::marketplace {
namespace {

constexpr size_t most_rules = 100;

constexpr std::array<Action, 10> actions{{{"list", "orders", "open", "listing"},
                                          {"update", "orders", "update", ""},
                                          {"buy", "orders", "fill", "sold"},
                                          {"cancel", "orders", "close", "canceled"},
                                          {"offer", "offers", "open", "created"},
                                          {"update_offer", "offers", "update", ""},
                                          {"accept", "offers", "fill", "accepted"},
                                          {"reject", "offers", "close", "rejected"},
                                          {"cancel_offer", "offers", "close", "canceled"},
                                          {"sale", "sales", "", ""}}};

std::vector<std::string> keys_of(std::string_view step) {
  std::vector<std::string> keys{"event",  "handle", "when",     "contract", "id",    "collection", "token_id",
                                "seller", "buyer",  "currency", "price",    "total", "quantity"};
  if (!step.empty()) keys.insert(keys.end(), {"remaining", "expires_at", "expires_in", "status"});
  if (step == "fill") keys.insert(keys.end(), {"closes", "sale", "any_token"});
  return keys;
}

class Reader {
 public:
  Reader(const toml::table& top, std::string file) : top_(top), file_(std::move(file)) {}

  [[nodiscard]] Mapping mapping() const {
    std::vector<std::string> keys{"address", "common"};
    for (const Action& action : actions) keys.emplace_back(action.name);
    require_keys(top_, keys);
    check_common_tables();

    std::multimap<toml::source_position, Rule> in_order;
    for (const Action& action : actions) {
      const toml::node* const node = top_.get(action.name);
      if (node == nullptr) continue;
      if (!node->is_array_of_tables())
        throw place(action.name, *node).wrong("start each rule with a line [[{}]]", action.name);
      for (const toml::node& one : *node->as_array()) {
        if (in_order.size() == most_rules) throw UsageError("{} has more than {} rules", file_, most_rules);
        in_order.emplace(one.source().begin, rule(action, *one.as_table()));
      }
    }
    if (in_order.empty()) throw UsageError("{} has no rule, such as [[list]] or [[buy]]", file_);

    Mapping read;
    if (const toml::node* const address = top_.get("address")) read.address = single("address", *address);
    for (auto& [position, one] : in_order) read.rules.push_back(std::move(one));
    return read;
  }

 private:
  [[nodiscard]] Entry place(std::string_view key, const toml::node& node) const {
    return {.origin = fmt::format("{}:{}: {}", file_, node.source().begin.line, printable(key))};
  }

  void require_keys(const toml::table& table, const std::vector<std::string>& allowed) const {
    for (const auto& [key, node] : table) {
      if (std::ranges::find(allowed, key.str()) == allowed.end()) throw unknown_key(key, file_, allowed);
    }
  }

  void check_common_tables() const {
    const toml::node* const common = top_.get("common");
    if (common == nullptr) return;
    const auto misshapen = place("common", *common).wrong("write each as a table, [common.NAME]");
    if (!common->is_table()) throw UsageError(misshapen);
    for (const auto& [name, table] : *common->as_table()) {
      if (!table.is_table()) throw UsageError(misshapen);
      require_keys(*table.as_table(), keys_of("fill"));
    }
  }

  [[nodiscard]] Entry single(std::string_view key, const toml::node& node) const {
    Entry read = place(key, node);
    if (const auto* text = node.as_string()) {
      read.items = {text->get()};
    } else if (const auto* number = node.as_integer()) {
      read.items = {std::to_string(number->get())};
    } else if (const auto* truth = node.as_boolean()) {
      read.items = {truth->get() ? "true" : "false"};
    } else {
      throw read.wrong("give it as a string, a whole number, true or false");
    }
    return read;
  }

  [[nodiscard]] Entry list(std::string_view key, const toml::node& node) const {
    if (!node.is_array()) return single(key, node);
    Entry read = place(key, node);
    for (const toml::node& item : *node.as_array()) read.items.push_back(single(key, item).items.front());
    if (read.items.empty()) throw read.wrong("the list is empty; fill it or leave the key out");
    return read;
  }

  /// TOML reads `listing.kind = 1` as a table in a table.
  void add_conditions(const toml::table& table, const std::string& path, Rule& rule) const {
    for (const auto& [key, node] : table) {
      const std::string field = path + std::string(key.str());
      if (node.is_table()) {
        add_conditions(*node.as_table(), field + ".", rule);
      } else {
        rule.conditions.emplace(field, list("when." + field, node));
      }
    }
  }

  /// Those that the rule has stay as they are.
  void add_entries(const toml::table& table, Rule& rule) const {
    for (const std::string& key : keys_of(rule.action.step)) {
      const toml::node* const node = table.get(key);
      if (node == nullptr) continue;
      if (key != "when") {
        rule.entries.emplace(key, key == "status" ? single(key, *node) : list(key, *node));
      } else if (node->is_table()) {
        add_conditions(*node->as_table(), "", rule);
      } else {
        throw place(key, *node).wrong(R"(write it as {{ field = "value" }})");
      }
    }
  }

  [[nodiscard]] Rule rule(const Action& action, const toml::table& table) const {
    std::vector<std::string> keys = keys_of(action.step);
    keys.emplace_back("with");
    require_keys(table, keys);
    Rule read{action};
    add_entries(table, read);
    if (const toml::node* const with = table.get("with")) {
      const Entry names = list("with", *with);
      for (const std::string& name : names.items) {
        const toml::table* const common = top_["common"][name].as_table();
        if (common == nullptr) throw names.wrong("there is no table [common.{}]", printable(name));
        add_entries(*common, read);
      }
    }

    const Entry whole = place(action.name, table);
    if (!read.find("event") && !read.find("handle")) throw whole.wrong("the rule needs an event");
    if (!read.find("id") && !action.step.empty())
      throw whole.wrong("the rule needs an id, by which the events of one {} are matched",
                        action.table == "orders" ? "order" : "offer");
    for (const auto& [one, other] : {std::pair{"event", "handle"}, {"expires_at", "expires_in"}}) {
      if (read.find(one) && read.find(other)) throw whole.wrong("give {} or {}, not both", one, other);
    }
    return read;
  }

  const toml::table& top_;
  std::string file_;
};

}  // namespace

const Entry* Rule::find(std::string_view key) const {
  const auto found = entries.find(key);
  return found == entries.end() ? nullptr : &found->second;
}

Mapping parse_mapping(std::string_view toml, const std::string& file) {
  return Reader(parse_toml(toml, file), file).mapping();
}

}  // namespace ethidx::marketplace
