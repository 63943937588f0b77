#pragma once

#include <string>
#include <string_view>

namespace ethidx::abi {

/// A piece of TypeScript or JavaScript.
struct Token {
  enum class Kind { end, word, string, mark };

  Kind kind = Kind::end;
  std::string text;  ///< A string's is its value, without quotes and escapes.
  size_t position = 0;

  [[nodiscard]] bool is_mark(std::string_view mark) const { return kind == Kind::mark && text == mark; }
  [[nodiscard]] bool is_word(std::string_view word) const { return kind == Kind::word && text == word; }
};

/// Cuts a script into tokens, passing over white space, comments and regular expressions. Strings that `+`
/// joins are one.
class Tokenizer {
 public:
  explicit Tokenizer(std::string_view script, size_t position = 0) : script_(script), position_(position) {}

  /// Throws SyntaxError at a string or a comment that is never closed.
  Token next();

 private:
  void skip_blanks_and_comments();
  std::string take_string();
  std::string take_joined_strings();
  /// Returns false if none starts here.
  bool skip_regular_expression();

  std::string_view script_;
  size_t position_;
  bool expects_value_ = false;  ///< A slash then starts a regular expression, and is no division.
};

}  // namespace ethidx::abi
