#include "ethidx/abi/declaration.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/model/log.hpp"
#include "scanner.hpp"
#include "types.hpp"

namespace ethidx::abi {
namespace {

class Parser {
 public:
  explicit Parser(std::string_view text) : scanner_(text) {
    if (text.size() > max_declaration_bytes) {
      throw SyntaxError("the declaration is longer than {} bytes", with_commas(max_declaration_bytes));
    }
  }

  Declaration whole_declaration() {
    Declaration declaration{.name = name()};
    if (declaration.name == "event" && !scanner_.rest().starts_with('(')) declaration.name = name();
    if (declaration.name.empty()) refuse("an event's name");
    declaration.parameters = parameter_list(0);
    declaration.anonymous = scanner_.take("anonymous");
    scanner_.take(';');
    expect_end();
    return declaration;
  }

  Type whole_type() {
    Type result = type(0);
    expect_end();
    return result;
  }

 private:
  [[noreturn]] void refuse(std::string_view wanted) const {
    if (scanner_.rest().empty()) throw SyntaxError("expected {}, but the text ends", wanted);
    throw SyntaxError("expected {} at `{}`", wanted, printable(scanner_.rest(), 30));
  }

  void expect_end() const {
    if (!scanner_.rest().empty()) refuse("nothing more");
  }

  /// Empty if none comes next.
  std::string name() {
    const std::string_view word = scanner_.next_word();
    if (word.size() > max_name_bytes) throw SyntaxError("a name is longer than {} letters", max_name_bytes);
    return is_identifier(word) ? std::string(scanner_.take_word()) : "";
  }

  std::vector<Parameter> parameter_list(size_t depth) {
    if (depth > max_nesting) throw SyntaxError("types are nested more than {} deep", max_nesting);
    if (!scanner_.take('(')) refuse("`(`");
    std::vector<Parameter> parameters;
    if (scanner_.take(')')) return parameters;
    do {
      parameters.push_back(parameter(depth));
    } while (scanner_.take(','));
    if (!scanner_.take(')')) refuse("`,` or `)`");
    return parameters;
  }

  Parameter parameter(size_t depth) {
    if (++parameter_count_ > max_parameters) {
      throw SyntaxError("there are more than {} parameters and components", with_commas(max_parameters));
    }
    Parameter result{.type = type(depth)};
    result.indexed = scanner_.take("indexed");
    if (scanner_.next_word() != "indexed") result.name = name();
    if (scanner_.next_word() == "indexed") throw SyntaxError("write `indexed` once, before the name");
    return result;
  }

  Type type(size_t depth) {
    const bool is_tuple = scanner_.take("tuple") || scanner_.rest().starts_with('(');
    Type result = is_tuple ? tuple_of(parameter_list(depth + 1)) : elementary();
    while (scanner_.take('[')) result = array_of(std::move(result), array_length());
    return result;
  }

  Type elementary() {
    std::string word = name();
    if (word.empty()) refuse("a type");
    if (scanner_.take('.')) word += "." + name();
    Type result = elementary_type(word);
    if (result.kind == Kind::address) scanner_.take("payable");
    return result;
  }

  std::optional<size_t> array_length() {
    const std::optional<size_t> length = parse_size(scanner_.next_word());
    if (length) scanner_.take_word();
    if (!scanner_.take(']')) refuse(length ? "`]`" : "an array's length in digits, or `]`,");
    return length;
  }

  Scanner scanner_;
  size_t parameter_count_ = 0;
};

void check_indexed_count(const Declaration& declaration) {
  const size_t count = std::ranges::count_if(declaration.parameters, &Parameter::indexed);
  const size_t most = declaration.anonymous ? max_topics : max_topics - 1;
  if (count <= most) return;
  throw SyntaxError("{} has {} indexed parameters, but its log has topics for only {}", declaration.name,
                    count, most);
}

}  // namespace

Declaration parse_declaration(std::string_view text) {
  Declaration declaration = Parser(text).whole_declaration();
  check_indexed_count(declaration);
  return declaration;
}

Type parse_type(std::string_view text) {
  return Parser(text).whole_type();
}

}  // namespace ethidx::abi
