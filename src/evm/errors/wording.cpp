#include "wording.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "ethidx/base/hex.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::evm {
namespace {

// The reason comes first. What follows it is an echo of the request, a stack trace or a page's small print.
constexpr size_t max_text_bytes = 4000;
constexpr size_t max_message_words = 150;
constexpr size_t max_page_words = 40;
constexpr size_t npos = std::string_view::npos;

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
bool is_lower(char c) {
  return c >= 'a' && c <= 'z';
}
bool is_upper(char c) {
  return c >= 'A' && c <= 'Z';
}
bool is_letter(char c) {
  return is_lower(c) || is_upper(c);
}
bool is_alphanumeric(char c) {
  return is_letter(c) || is_digit(c);
}

/// What ends the piece of markup at the start of `page`.
std::string_view end_of_markup(std::string_view page) {
  if (page.starts_with("<!--")) return "-->";
  if (page.starts_with("<script")) return "</script>";
  if (page.starts_with("<style")) return "</style>";
  return ">";
}

/// Each tag ends a sentence. Markup that is cut off hides the rest.
std::string visible_text(std::string_view page) {
  std::string text;
  for (size_t tag = page.find('<'); tag != npos; tag = page.find('<')) {
    text.append(page.substr(0, tag)).append(". ");
    const std::string_view end = end_of_markup(page.substr(tag));
    const size_t stop = page.find(end, tag);
    if (stop == npos) return text;
    page.remove_prefix(stop + end.size());
  }
  return text.append(page);
}

bool is_unit(std::string_view suffix) {
  constexpr std::array<std::string_view, 20> units = {"ns",  "us",  "ms",  "s",   "sec", "secs",  "seconds",
                                                      "m",   "min", "h",   "d",   "kb",  "mb",    "gb",
                                                      "kib", "mib", "rps", "req", "cu",  "blocks"};
  return std::find(units.begin(), units.end(), to_lower(suffix)) != units.end();
}

class Reader {
 public:
  explicit Reader(std::string_view text) : rest_(text) {}

  std::vector<Word> read(size_t most) && {
    while (!rest_.empty() && words_.size() < most) read_next();
    return std::move(words_);
  }

 private:
  [[nodiscard]] char peek(size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : ' '; }

  bool skip(std::string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }

  std::string_view take_while(bool (*wanted)(char)) {
    const auto size =
        static_cast<size_t>(std::find_if_not(rest_.begin(), rest_.end(), wanted) - rest_.begin());
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  void add(std::string text, std::optional<double> number = std::nullopt) {
    words_.push_back({std::move(text), number, mark_});
    mark_ = ' ';
  }

  void read_next() {
    if (skip("http://") || skip("https://") || skip("wss://")) {
      take_while([](char c) { return c != ' ' && c != '"' && c != '\n'; });
    } else if (skip("eth_") || skip("getLogs") || skip("GetLogs") || skip("getlogs")) {
      take_while(is_letter);
      add("rpcmethod");
    } else if (rest_.starts_with("0x")) {
      const std::optional<int64_t> value = parse_quantity(take_while(is_alphanumeric));
      value ? add("#", static_cast<double>(*value)) : add("hash");
    } else if (is_digit(peek())) {
      read_number();
    } else if (is_letter(peek())) {
      read_word();
    } else {
      read_punctuation();
    }
  }

  /// "10,000" is one number, but "[10,2000]" is two.
  std::string take_decimal() {
    std::string digits(take_while(is_digit));
    const auto group_follows = [&] {
      return (peek() == ',' || peek() == '_') && is_digit(peek(1)) && is_digit(peek(2)) &&
             is_digit(peek(3)) && !is_digit(peek(4));
    };
    for (const bool grouped = digits.size() <= 3; grouped && group_follows();) {
      rest_.remove_prefix(1);
      digits += take_while(is_digit);
    }
    if (is_digit(peek(1)) && skip(".")) digits.append(".").append(take_while(is_digit));
    return digits;
  }

  void read_number() {
    const std::string digits = take_decimal();
    double value = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), value);
    const std::string_view suffix = take_while(is_letter);
    if (suffix == "k" || suffix == "K") return add("#", value * 1e3);
    if (suffix == "M") return add("#", value * 1e6);
    if (suffix.empty()) return add("#", value);
    if (is_unit(suffix)) {
      add("#", value);
      return add(to_lower(suffix));
    }
    take_while(is_alphanumeric);
    add("hash");
  }

  void read_word() {
    const auto starts_word = [&](size_t at) {
      return is_lower(peek(at - 1)) && is_upper(peek(at)) && is_letter(peek(at + 1));
    };
    size_t size = 1;
    while (is_alphanumeric(peek(size)) && !starts_word(size)) ++size;
    std::string word = to_lower(rest_.substr(0, size));
    rest_.remove_prefix(size);
    if (word == "cannot" || word == "unable") word = "not";
    if (word.ends_with('n') && (skip("'t") || skip("\u2019t"))) word = "not";
    add(std::move(word));
  }

  void read_punctuation() {
    if (skip("<=") || skip("\u2264")) return add("max");
    const char c = peek();
    rest_.remove_prefix(1);
    if (c == '/') return add("per");
    if (c == '>') return add("over");
    if (c == '<') return add("under");
    const bool ends_sentence = (c == '.' || c == '!') && !is_alphanumeric(peek()) && peek() != '.';
    if (ends_sentence && !words_.empty() && words_.back().text != ".") return add(".");
    if (c != ' ' && c != '"') mark_ = c;
  }

  std::string_view rest_;
  std::vector<Word> words_;
  char mark_ = ' ';
};

}  // namespace

Wording::Wording(std::string_view text) {
  text = trim(text.substr(0, max_text_bytes));
  const std::string lower = to_lower(text);
  is_web_page_ = lower.starts_with('<') || lower.find("<html") != npos;
  words_ =
      is_web_page_ ? Reader(visible_text(lower)).read(max_page_words) : Reader(text).read(max_message_words);
  for (const Word& word : words_) {
    starts_.push_back(text_.size());
    text_.append(" ").append(word.text);
  }
  text_ += ' ';
}

std::string_view Wording::text_from(size_t at) const {
  return at < starts_.size() ? std::string_view(text_).substr(starts_[at]) : "";
}

const Word& Wording::operator[](size_t at) const {
  static const Word blank;
  return at < words_.size() ? words_[at] : blank;
}

}  // namespace ethidx::evm
