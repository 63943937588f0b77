#pragma once

#include <algorithm>
#include <string_view>

namespace ethidx::abi {

inline bool is_word_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '_' || letter == '$';
}

inline bool is_identifier(std::string_view text) {
  return !text.empty() && (text[0] < '0' || text[0] > '9') && std::ranges::all_of(text, is_word_letter);
}

/// Takes words and marks from the front of a text, passing over white space.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) { advance(0); }

  [[nodiscard]] std::string_view rest() const { return rest_; }

  /// Empty if a mark, or nothing, comes next.
  [[nodiscard]] std::string_view next_word() const {
    return {rest_.begin(), std::ranges::find_if_not(rest_, is_word_letter)};
  }

  std::string_view take_word() {
    const std::string_view word = next_word();
    advance(word.size());
    return word;
  }

  bool take(std::string_view word) { return next_word() == word && !take_word().empty(); }

  bool take(char mark) {
    if (!rest_.starts_with(mark)) return false;
    advance(1);
    return true;
  }

 private:
  void advance(size_t count) {
    rest_.remove_prefix(count);
    while (const size_t blank = leading_blank()) rest_.remove_prefix(blank);
  }

  [[nodiscard]] size_t leading_blank() const {
    // What is copied from a web page has these.
    constexpr std::string_view no_break_space = "\u00a0";
    if (rest_.starts_with(no_break_space)) return no_break_space.size();
    return !rest_.empty() && (rest_[0] == ' ' || (rest_[0] >= '\t' && rest_[0] <= '\r')) ? 1 : 0;
  }

  std::string_view rest_;
};

}  // namespace ethidx::abi
