// ABIs in TypeScript and JavaScript. The script is not run. Wherever it has them, the objects of type "event"
// and the strings that declare an event are taken, so it does not matter how they are wrapped or exported.
#include <set>

#include <utility>
#include "abi_sources.hpp"
#include "ethidx/base/text.hpp"
#include "scanner.hpp"
#include "script_tokens.hpp"

namespace ethidx::abi {
namespace {

/// An object literal as JSON: its keys and strings get double quotes, and `as const` goes.
std::string json_of_literal(std::string_view literal) {
  std::string json;
  Tokenizer tokens(literal);
  for (Token token = tokens.next(), after; token.kind != Token::Kind::end; token = std::move(after)) {
    after = tokens.next();
    if (token.kind == Token::Kind::string || (token.kind == Token::Kind::word && after.is_mark(":"))) {
      append_json_string(json, token.text);
    } else if (token.is_word("as") && after.is_word("const")) {
      after = tokens.next();
    } else if (token.is_mark("!") && (after.is_word("0") || after.is_word("1"))) {
      json += after.text == "0" ? "true" : "false";  // as minifiers write them
      after = tokens.next();
    } else if (token.is_word("true") || token.is_word("false") || token.is_word("null") ||
               (token.kind == Token::Kind::mark && token.text.find_first_of("{}[]:,") == 0)) {
      json += token.text;
    } else {
      throw SyntaxError("an event must be written out, but this one has `{}`", printable(token.text, 60));
    }
  }
  return json;
}

bool is_logging_call(const std::string& method) {
  return std::set<std::string_view>{"log", "debug", "info", "warn", "error"}.contains(method);
}

class ScriptReader {
 public:
  ScriptReader(std::string_view script, AbiContents& found) : script_(script), found_(found) {}

  void read() {
    Tokenizer tokens(script_);
    for (Token token = tokens.next(); token.kind != Token::Kind::end; token = tokens.next()) {
      if (token.kind == Token::Kind::string) take_string(token);
      if (token.kind == Token::Kind::word) take_word(token);
      if (token.kind == Token::Kind::mark) take_mark(token);
      before_last_ = std::exchange(last_, std::move(token));
    }
    if (!open_.empty()) refuse(open_.back().position, "this bracket is never closed");
    for (const Token& statement : statements_)
      at(statement.position, [&] { read_statement(statement.text, structs_, found_); });
  }

 private:
  struct Bracket {
    size_t position = 0;
    bool is_event = false;
    bool is_function = false;
    bool is_for_people = false;  ///< It has the arguments of `console.log`, `Error` or the like.
    bool has_entries = false;    ///< It is an array with events in it.
    std::optional<Token> imported_entry;
  };

  [[noreturn]] void refuse(size_t position, std::string_view cause) const {
    throw SyntaxError("line {}: {}", line_number(script_, position), cause);
  }

  template <class Step>
  void at(size_t position, const Step& step) const {
    try {
      step();
    } catch (const SyntaxError& error) {
      refuse(position, error.what());
    }
  }

  [[nodiscard]] bool is_inside(char bracket) const {
    return !open_.empty() && script_[open_.back().position] == bracket;
  }

  void take_string(const Token& token) {
    if (!open_.empty() && open_.back().is_for_people) return;
    if (last_.is_mark(":") && before_last_.text == "type" && is_inside('{')) {
      open_.back().is_event |= token.text == "event";
      open_.back().is_function |= token.text == "function";
    }
    at(token.position, [&] { read_struct(token.text, structs_); });
    Scanner scanner(token.text);
    if (scanner.take("event") && !scanner.take_word().empty() && scanner.take('(')) {
      statements_.push_back(token);
      if (is_inside('[')) open_.back().has_entries = true;
    } else if (Scanner call(token.text);
               call.take("function") && !call.take_word().empty() && call.take('(')) {
      statements_.push_back(token);
    } else if (Scanner json(token.text); json.take('[') && json.take('{')) {
      at(token.position, [&] { read_json_abi(token.text, found_); });
    }
  }

  void take_word(const Token& token) {
    if (last_.is_word("const") || last_.is_word("let") || last_.is_word("var")) constants_.insert(token.text);
    const bool is_entry = is_inside('[') && (last_.is_mark("[") || last_.is_mark(","));
    if (is_entry && !constants_.contains(token.text) && !token.text.starts_with("parseAbi"))
      open_.back().imported_entry = token;
    // Its events would be missing with no word of it.
    if (last_.is_mark("...") && is_inside('[') && !constants_.contains(token.text) &&
        !token.text.starts_with("parseAbi")) {
      refuse(token.position, fmt::format("`...{}` takes entries from another file; copy them into this one",
                                         printable(token.text, 60)));
    }
  }

  void take_function(size_t start, size_t end) {
    // Reading one inside another would take the same text again and again.
    if (start < std::exchange(functions_read_to_, end)) return;
    try {
      read_json_abi(json_of_literal(script_.substr(start, end - start)), found_);
    } catch (const SyntaxError&) {
      // Other objects than an ABI's entries have that `type`.
    }
  }

  void take_mark(const Token& token) {
    constexpr std::string_view opening = "([{";
    constexpr std::string_view closing = ")]}";
    if (opening.find(token.text) != opening.npos) {
      const bool is_message =
          last_.text.ends_with("Error") || (before_last_.is_mark(".") && is_logging_call(last_.text));
      open_.push_back({.position = token.position, .is_for_people = token.is_mark("(") && is_message});
    }
    const size_t pair = closing.find(token.text);
    if (pair == closing.npos) return;
    if (!is_inside(opening[pair]))
      refuse(token.position, fmt::format("this `{}` closes nothing", token.text));
    const Bracket closed = open_.back();
    open_.pop_back();
    if (closed.has_entries && closed.imported_entry) {
      refuse(closed.imported_entry->position,
             fmt::format("`{}` is an entry from another file; copy it into this one",
                         printable(closed.imported_entry->text, 60)));
    }
    if (closed.is_function && !closed.is_event) return take_function(closed.position, token.position + 1);
    if (!closed.is_event) return;
    if (is_inside('[')) open_.back().has_entries = true;
    // Reading an event inside another would take the same text again and again.
    if (closed.position < read_to_) refuse(closed.position, "this event has another inside it");
    read_to_ = token.position + 1;
    at(closed.position, [&] {
      read_json_abi(json_of_literal(script_.substr(closed.position, read_to_ - closed.position)), found_);
    });
  }

  std::string_view script_;
  AbiContents& found_;
  std::vector<Bracket> open_;
  Token last_;
  Token before_last_;
  size_t read_to_ = 0;
  size_t functions_read_to_ = 0;
  std::set<std::string> constants_;
  Structs structs_;
  std::vector<Token> statements_;
};

}  // namespace

bool is_script(std::string_view content) {
  Tokenizer tokens(content);
  try {
    const Token first = tokens.next();
    if (first.kind == Token::Kind::string) return first.text.starts_with("use ");
    const Token second = tokens.next();
    // JSON has no comments, but people add them.
    if (first.position > 0 && (first.is_mark("[") || first.is_mark("{"))) return true;
    if (first.is_mark("[")) {
      // The array alone, copied out of a module: JSON has double quotes around every string and key.
      const Token inner = second.is_mark("{") ? tokens.next() : second;
      if (inner.kind == Token::Kind::string && content[inner.position] != '"') return true;
      return (second.is_mark("{") && inner.kind == Token::Kind::word) || content.ends_with("as const") ||
             content.ends_with("as const;");
    }
    if (first.kind != Token::Kind::word || second.is_mark("(")) return false;
    static const std::set<std::string> of_scripts{"export", "const", "let", "var", "module", "exports"};
    // Solidity has the first two as well.
    static const std::set<std::string> before_exports{"import", "interface", "type", "declare"};
    return of_scripts.contains(first.text) ||
           (before_exports.contains(first.text) &&
            (content.find("export") != content.npos || content.find("const ") != content.npos));
  } catch (const SyntaxError&) {
    return false;  // The reader of its real form names the fault.
  }
}

void read_script_abi(std::string_view content, AbiContents& found) {
  ScriptReader(content, found).read();
}

}  // namespace ethidx::abi
