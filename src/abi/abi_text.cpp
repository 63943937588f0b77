#include <algorithm>

#include "abi_sources.hpp"
#include "ethidx/base/text.hpp"
#include "scanner.hpp"

namespace ethidx::abi {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// Where the comment that starts at `start` ends, which is `start` if none does.
size_t comment_end(std::string_view text, size_t start) {
  const std::string_view opening = text.substr(start, 2);
  if (opening.starts_with('#') || opening == "//") return std::min(text.find('\n', start), text.size());
  if (opening != "/*") return start;
  const size_t closing = text.find("*/", start + 2);
  if (closing == text.npos)
    throw SyntaxError("line {}: this comment is never closed", line_number(text, start));
  return closing + 2;
}

/// Comments become blanks and every line ends in LF, so that positions still give line numbers.
std::string without_comments(std::string_view content) {
  std::string text;
  for (const std::string_view line : lines_of(content)) text.append(line) += '\n';
  for (size_t i = 0; i < text.size(); ++i) {
    for (size_t end = comment_end(text, i), j = i; j < end; ++j) text[j] = text[j] == '\n' ? '\n' : ' ';
  }
  return text;
}

/// Whether text after a closed parameter list still belongs to the same statement.
bool continues_statement(std::string_view rest) {
  Scanner scanner(rest);
  const std::string_view word = scanner.take_word();
  if (is_one_of(word, {"returns", "override"})) return true;
  return is_one_of(word, {"anonymous", "external", "public", "view", "pure", "payable", "virtual"}) &&
         !scanner.rest().starts_with('(');
}

/// Whether it defines a struct or an enum.
bool is_struct(std::string_view statement) {
  Scanner scanner(statement);
  return (scanner.take("struct") || scanner.take("enum")) && !scanner.take_word().empty() &&
         scanner.take('{');
}

/// A statement ends at a semicolon, or with the line on which its parentheses close. A struct ends at its
/// brace.
size_t statement_length(std::string_view text) {
  if (is_struct(text)) {
    if (text.find('}') == text.npos) throw SyntaxError("this struct is never closed");
    return text.find('}') + 1;
  }
  int depth = 0;
  bool closed = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '(') ++depth;
    if (text[i] == ')') closed = --depth <= 0;
    if (text[i] == ';') return i + 1;
    if (text[i] != '\n' || !closed || depth > 0) continue;
    const std::string_view rest = Scanner(text.substr(i)).rest();
    if (!continues_statement(rest)) return i;
    i = text.size() - rest.size();
  }
  return text.size();
}

/// `error(string)` and `receive(address)` are events' signatures; `error Late()` and `receive()` are not.
bool is_other_than_event(std::string_view statement) {
  Scanner scanner(statement);
  const std::string_view word = scanner.take_word();
  if (is_one_of(word, {"function", "error"})) return !scanner.next_word().empty();
  if (is_one_of(word, {"fallback", "receive"})) {
    return statement.find("external") != statement.npos || (scanner.take('(') && scanner.take(')'));
  }
  return word == "constructor" || statement == ";" || is_struct(statement);
}

/// `rest` follows the word `function`.
void add_written_function(std::string_view rest, const Structs& structs, AbiContents& found) {
  std::string text;
  int depth = 0;
  for (Scanner scanner(rest); !scanner.rest().empty() && !(depth == 0 && text.ends_with(')'));) {
    if (const std::string_view word = scanner.take_word(); !word.empty()) {
      if (!is_one_of(word, {"memory", "calldata", "storage", "payable"}))
        text.append(text.empty() || text.ends_with('.') ? "" : " ").append(word);
      continue;
    }
    const char mark = scanner.rest().front();
    depth += mark == '(' ? 1 : mark == ')' ? -1 : 0;
    text += mark;
    scanner.take(mark);
  }
  try {
    // A selector is always of the ABI's types, which come last.
    found.functions.push_back(parse_source_declaration(text, structs).back());
  } catch (const SyntaxError&) {
    // It may name a type that the file does not define. The file is still good for its events.
  }
}

}  // namespace

void read_struct(std::string_view statement, Structs& structs) {
  if (!is_struct(statement)) return;
  Scanner scanner(statement);
  const bool is_enum = scanner.take_word() == "enum";
  const std::string_view name = scanner.take_word();
  scanner.take('{');
  std::vector<std::string> fields;
  for (const std::string_view field : split(scanner.rest().substr(0, scanner.rest().find('}')), ';')) {
    if (const std::string_view text = Scanner(field).rest(); !text.empty()) fields.emplace_back(text);
  }
  const std::string tuple = is_enum ? "uint8" : "(" + join(fields, ", ") + ")";
  if (structs.try_emplace(std::string(name), tuple).first->second != tuple)
    throw SyntaxError("two different structs are named {}", printable(name, 60));
}

void read_statement(std::string_view statement, const Structs& structs, AbiContents& found) {
  if (is_other_than_event(statement)) {
    if (Scanner scanner(statement); scanner.take("function"))
      add_written_function(scanner.rest(), structs, found);
    return;
  }
  std::ranges::move(parse_source_declaration(statement, structs), std::back_inserter(found.events));
}

void read_text_abi(std::string_view content, AbiContents& found) {
  const std::string text = without_comments(content);
  const auto for_each_statement = [&](const auto& read) {
    for (std::string_view rest = trim(text); !rest.empty();) {
      try {
        const std::string_view statement = rest.substr(0, statement_length(rest));
        read(statement);
        rest = trim(rest.substr(statement.size()));
      } catch (const SyntaxError& error) {
        throw SyntaxError("line {}: {}", line_number(text, rest.data() - text.data()), error.what());
      }
    }
  };
  Structs structs;
  for_each_statement([&](std::string_view statement) { read_struct(statement, structs); });
  for_each_statement([&](std::string_view statement) { read_statement(statement, structs, found); });
}

}  // namespace ethidx::abi
