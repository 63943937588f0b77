#include "statement.hpp"

#include <algorithm>

#include "ethidx/base/hex.hpp"
#include "ethidx/base/keccak.hpp"
#include "ethidx/base/text.hpp"
#include "term.hpp"

namespace ethidx::marketplace {
namespace {

constexpr size_t evm_address_digits = 40;
constexpr size_t move_address_digits = 64;

bool is_made_of(std::string_view text, std::string_view letters) {
  return !text.empty() && text.find_first_not_of(letters) == std::string_view::npos;
}

class Writer {
 public:
  Writer(const Rule& rule, const abi::Declaration* event) : rule_(rule), event_(event) {}

  /// The type `deed` of sales.sql.
  [[nodiscard]] std::string deed(std::string_view market) const {
    std::vector<std::string> fields{"event.projection, event.chain_id", literal(market),
                                    has_move_events()
                                        ? "event.version, 0, event.event_index"
                                        : "event.block_number, event.transaction_index, event.log_index",
                                    "event.transaction_hash, event.block_timestamp"};
    const std::string emitter =
        has_move_events() ? "split_part(event.type, ':', 1)" : "event.contract_address";
    fields.push_back(rule_.find("contract") ? text("contract") : emitter);
    for (const char* key : {"id", "collection", "token_id", "seller", "buyer", "currency"})
      fields.push_back(text(key));
    for (const char* key : {"price", "total", "quantity", "remaining"})
      fields.push_back(typed(key, Sort::number));
    fields.push_back(
        rule_.find("expires_in")
            ? fmt::format("deadline(event.block_timestamp, {})", typed("expires_in", Sort::number))
            : fmt::format("deadline('epoch', {})", typed("expires_at", Sort::number)));
    for (const char* key : {"closes", "sale", "any_token"}) fields.push_back(typed(key, Sort::boolean));
    fields.push_back(status());
    return fmt::format("ROW(\n  {}\n)::deed", join(fields, ",\n  "));
  }

  [[nodiscard]] std::string conditions() const {
    std::vector<std::string> all;
    for (const auto& [expression, values] : rule_.conditions) {
      const Term term = read_expression(expression, event_, values);
      std::vector<std::string> allowed;
      allowed.reserve(values.items.size());
      for (const std::string& value : values.items)
        allowed.push_back(literal(spelled(value, term.sort, values)));
      all.push_back(fmt::format("{} IN ({})", term.sql, join(allowed, ", ")));
    }
    return all.empty() ? "" : "\nWHERE " + join(all, " AND ");
  }

 private:
  [[nodiscard]] bool has_move_events() const { return event_ == nullptr; }

  [[nodiscard]] Term term_of(const Entry& entry) const {
    std::vector<Term> parts;
    parts.reserve(entry.items.size());
    for (const std::string& item : entry.items) parts.push_back(read_expression(item, event_, entry));
    return joined(parts);
  }

  [[nodiscard]] std::string text(std::string_view key) const {
    const Entry* const entry = rule_.find(key);
    if (entry == nullptr) return "NULL";
    const Term term = term_of(*entry);
    if (term.sort == Sort::address || (term.sort == Sort::number && !has_move_events())) return term.sql;
    if (key == "contract" || (has_move_events() && (key == "seller" || key == "buyer")))
      return fmt::format("{}({})", has_move_events() ? "aptos_addr" : "addr", term.sql);
    return fmt::format("indexable({})", term.sql);
  }

  [[nodiscard]] std::string typed(std::string_view key, Sort sort) const {
    const Entry* const entry = rule_.find(key);
    if (entry == nullptr) return "NULL";
    const Term term = term_of(*entry);
    require_sort(term, sort, *entry);
    return term.sql + (sort == Sort::number ? "::numeric" : "::boolean");
  }

  [[nodiscard]] std::string status() const {
    const Entry* const own = rule_.find("status");
    if (own == nullptr) return rule_.action.status.empty() ? "NULL" : literal(rule_.action.status);
    if (trim(own->items.front()).empty()) throw own->wrong("it is empty; fill it or leave the key out");
    return literal(own->items.front());
  }

  /// As an event would have it. A value that none can have is a mistake, or the rule would silently never
  /// apply.
  [[nodiscard]] std::string spelled(const std::string& value, Sort sort, const Entry& place) const {
    const auto require = [&](bool fits, std::string_view what) {
      if (!fits) throw place.wrong("'{}' is not {}", printable(value), what);
    };
    std::string lower = to_lower(value);
    const std::string digits = lower.starts_with("0x") ? lower.substr(2) : "";
    const bool is_hex = is_made_of(digits, "0123456789abcdef");
    switch (sort) {
      case Sort::hashed_text: return to_hex(keccak256(value));
      case Sort::bytes:
        require(lower == "0x" || (is_hex && digits.size() % 2 == 0), "bytes in 0x hex");
        return lower;
      case Sort::boolean: require(value == "true" || value == "false", "true or false"); return value;
      case Sort::number: {
        const std::string size = value.substr(value.starts_with('-') ? 1 : 0);
        require(is_made_of(size, "0123456789") && (value == "0" || size.front() != '0'),
                "a whole number in decimal");
        return value;
      }
      case Sort::address:
        require(is_hex && (has_move_events() ? digits.size() <= move_address_digits
                                             : digits.size() == evm_address_digits),
                "an address");
        return has_move_events() ? fmt::format("0x{:0>64}", digits) : lower;
      default: return value;
    }
  }

  const Rule& rule_;
  const abi::Declaration* event_;
};

}  // namespace

std::string statement_of(const Rule& rule, const abi::Declaration* event, std::string_view market) {
  const Writer writer(rule, event);
  const Action& action = rule.action;
  const std::string deed = writer.deed(market);
  if (action.step.empty()) return fmt::format("SELECT add_sale({}, false){}", deed, writer.conditions());
  return fmt::format("SELECT change_{}('{}', {}){}", action.table, action.step, deed, writer.conditions());
}

}  // namespace ethidx::marketplace
