#include <algorithm>

#include "ethidx/base/text.hpp"
#include "term.hpp"

namespace ethidx::marketplace {
namespace {

constexpr size_t most_expression_bytes = 2000;
constexpr int most_nesting = 16;

const std::vector<std::string> functions{"address", "utf8", "milliseconds", "microseconds",
                                         "first",   "join", "concat",       "sum"};

bool is_digit(unsigned char letter) {
  return std::isdigit(letter) != 0;
}

bool is_of_path(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '_' || letter == '$' || letter == '.';
}

std::string between(const std::vector<Term>& terms, std::string_view separator) {
  std::vector<std::string> parts;
  parts.reserve(terms.size());
  for (const Term& term : terms) parts.push_back(term.sql);
  return join(parts, separator);
}

class Parser {
 public:
  Parser(std::string_view text, const abi::Declaration* event, const Entry& place)
      : rest_(text), event_(event), place_(place) {}

  Term whole() {
    Term read = term(0);
    if (!trim(rest_).empty()) throw expected("the end");
    return read;
  }

 private:
  [[nodiscard]] UsageError expected(std::string_view what) const {
    if (trim(rest_).empty()) return place_.wrong("it ends where {} should come", what);
    return place_.wrong("'{}' stands where {} should come", printable(trim(rest_), 40), what);
  }

  bool take(char sign) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  /// After its opening quote. Two quotes stand for one.
  Term quoted() {
    std::string text;
    while (true) {
      const size_t end = rest_.find('\'');
      if (end == std::string_view::npos) throw place_.wrong("a ' is not closed");
      text += rest_.substr(0, end);
      rest_.remove_prefix(end + 1);
      if (!rest_.starts_with('\'')) return {literal(text) + "::text", Sort::text};
      text += '\'';
      rest_.remove_prefix(1);
    }
  }

  Term term(int depth) {
    if (depth > most_nesting) throw place_.wrong("functions may be nested {} deep", most_nesting);
    if (take('\'')) return quoted();
    const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, is_of_path));
    if (word.empty() || word.starts_with('.') || word.ends_with('.') ||
        word.find("..") != std::string_view::npos)
      throw expected("a field");
    rest_.remove_prefix(word.size());
    if (take('(')) {
      std::vector<Term> arguments{term(depth + 1)};
      while (take(',')) arguments.push_back(term(depth + 1));
      if (!take(')')) throw expected("a )");
      return call(word, arguments);
    }
    if (word == "true" || word == "false") return {literal(word) + "::text", Sort::boolean};
    if (std::ranges::all_of(word, is_digit)) return {literal(word) + "::text", Sort::number};
    if (is_digit(word.front()))
      throw place_.wrong("{0} is no field and no whole number; write text in quotes, as \"'{0}'\"", word);
    return event_ != nullptr ? evm_field(*event_, word, place_) : move_field(word);
  }

  [[nodiscard]] Term call(std::string_view name, const std::vector<Term>& arguments) const {
    if (std::ranges::find(functions, name) == functions.end())
      throw place_.wrong("there is no function {}; those are {}", name, join(functions, ", "));
    const Term& first = arguments.front();
    if (name == "join") return joined(arguments);
    if (name == "concat") return {fmt::format("({})", between(arguments, " || ")), Sort::text};
    if (name == "first") {
      const bool are_alike = std::ranges::count(arguments, first.sort, &Term::sort) == std::ssize(arguments);
      return {fmt::format("coalesce({})", between(arguments, ", ")), are_alike ? first.sort : Sort::unknown};
    }
    if (name == "sum") {
      for (const Term& argument : arguments) require_sort(argument, Sort::number, place_);
      return {fmt::format("({}::numeric)::text", between(arguments, "::numeric + ")), Sort::number};
    }

    if (arguments.size() > 1) throw place_.wrong("{} takes one value", name);
    if (name == "address")
      return {fmt::format("{}({})", event_ != nullptr ? "addr" : "aptos_addr", first.sql), Sort::address};
    if (name == "utf8") {
      require_sort(first, Sort::bytes, place_);
      return {fmt::format("hex_as_text({})", first.sql), Sort::text};
    }
    require_sort(first, Sort::number, place_);
    return {fmt::format("({}::numeric * 1e-{})::text", first.sql, name == "milliseconds" ? 3 : 6),
            Sort::number};
  }

  std::string_view rest_;
  const abi::Declaration* event_;
  const Entry& place_;
};

}  // namespace

Term read_expression(std::string_view text, const abi::Declaration* event, const Entry& place) {
  if (text.size() > most_expression_bytes)
    throw place.wrong("an expression may have {} bytes", most_expression_bytes);
  return Parser(text, event, place).whole();
}

}  // namespace ethidx::marketplace
