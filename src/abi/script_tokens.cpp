#include "script_tokens.hpp"

#include "ethidx/abi/declaration.hpp"
#include "ethidx/base/text.hpp"
#include "scanner.hpp"

namespace ethidx::abi {

namespace {

bool starts_with_quote(std::string_view text) {
  return text.substr(0, 1).find_first_of("\"'`") == 0;
}

}  // namespace

Token Tokenizer::next() {
  skip_blanks_and_comments();
  if (std::exchange(expects_value_, false) && skip_regular_expression()) skip_blanks_and_comments();
  const size_t start = position_;
  const std::string_view rest = script_.substr(start);
  if (rest.empty()) return {Token::Kind::end, "", start};
  if (starts_with_quote(rest)) return {Token::Kind::string, take_joined_strings(), start};
  const std::string_view word = Scanner(rest).next_word();
  const std::string_view text = !word.empty() ? word : rest.substr(0, rest.starts_with("...") ? 3 : 1);
  position_ += text.size();
  expects_value_ = text == "return" || text.find_first_of("=(,:!&|?") == 0;
  return {word.empty() ? Token::Kind::mark : Token::Kind::word, std::string(text), start};
}

void Tokenizer::skip_blanks_and_comments() {
  while (true) {
    const std::string_view rest = Scanner(script_.substr(position_)).rest();
    position_ = script_.size() - rest.size();
    if (rest.starts_with("//")) {
      position_ += std::min(rest.find_first_of("\r\n"), rest.size());
    } else if (rest.starts_with("/*")) {
      const size_t closing = rest.find("*/", 2);
      if (closing == rest.npos)
        throw SyntaxError("line {}: this comment is never closed", line_number(script_, position_));
      position_ += closing + 2;
    } else {
      return;
    }
  }
}

bool Tokenizer::skip_regular_expression() {
  if (!script_.substr(position_).starts_with('/')) return false;
  bool is_in_class = false;
  for (++position_; position_ < script_.size() && script_[position_] != '\n';) {
    const char letter = script_[position_++];
    if (letter == '/' && !is_in_class) break;
    if (letter == '\\' && position_ < script_.size()) ++position_;
    if (letter == '[' || letter == ']') is_in_class = letter == '[';
  }
  return true;
}

std::string Tokenizer::take_joined_strings() {
  std::string value = take_string();
  for (Scanner after(script_.substr(position_)); after.take('+') && starts_with_quote(after.rest());
       after = Scanner(script_.substr(position_))) {
    position_ = script_.size() - after.rest().size();
    value += take_string();
  }
  return value;
}

std::string Tokenizer::take_string() {
  const size_t start = position_;
  const char quote = script_[position_++];
  std::string value;
  while (position_ < script_.size()) {
    char letter = script_[position_++];
    if (letter == quote) return value;
    if (letter == '\n' && quote != '`') break;
    if (letter == '\\' && position_ < script_.size()) {
      letter = script_[position_++];
      // An ABI has no other escapes than of quotes and of white space.
      if (letter == 'n' || letter == 'r' || letter == 't') letter = ' ';
    }
    value += letter;
  }
  throw SyntaxError("line {}: this string is never closed", line_number(script_, start));
}

}  // namespace ethidx::abi
