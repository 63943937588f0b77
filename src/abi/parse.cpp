#include <utility>
#include "ethidx/abi/declaration.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/model/log.hpp"
#include "scanner.hpp"
#include "types.hpp"

namespace ethidx::abi {
namespace {

/// Which names are taken for an enum or a contract with no `enum` or `contract` before them.
enum class TypeNames {
  none,
  conventional,  ///< `Book.Side`, `IERC20` and `ERC20`. Any other is as likely a struct or a typo.
  any,
};

bool is_capital(char letter) {
  return letter >= 'A' && letter <= 'Z';
}

bool is_taken(std::string_view name, TypeNames names) {
  if (names == TypeNames::none || !is_capital(name.front())) return false;
  return names == TypeNames::any || name.find('.') != name.npos || name.starts_with("ERC") ||
         (name.size() > 2 && name[0] == 'I' && is_capital(name[1]) && !name.starts_with("INT"));
}

class Parser {
 public:
  Parser(std::string_view text, TypeNames names, const Structs* structs = nullptr)
      : scanner_(text), names_(names), structs_(structs) {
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
    // A subgraph's manifest puts `indexed` before the type.
    const bool starts_indexed = scanner_.take("indexed");
    Parameter result{.type = type(depth)};
    result.indexed = starts_indexed || scanner_.take("indexed");
    if (scanner_.next_word() != "indexed") result.name = name();
    if (scanner_.next_word() == "indexed") throw SyntaxError("write `indexed` once, before the name");
    return result;
  }

  Type type(size_t depth) {
    const bool is_tuple = scanner_.take("tuple") || scanner_.rest().starts_with('(');
    Type result = is_tuple ? tuple_of(parameter_list(depth + 1)) : named_type(depth);
    while (scanner_.take('[')) result = array_of(std::move(result), array_length());
    return result;
  }

  std::string type_name() {
    std::string word = name();
    if (word.empty()) refuse("a type");
    if (!scanner_.take('.')) return word;
    const std::string member = name();
    if (member.empty()) refuse("a name");
    return word + "." + member;
  }

  Type named_type(size_t depth) {
    const bool is_enum = scanner_.take("enum");
    const bool is_marked = is_enum || scanner_.take("contract");
    const std::string word = type_name();
    if (is_marked) return source_type(word, is_enum);
    if (structs_ != nullptr && structs_->contains(word)) return struct_type(structs_->at(word), depth);
    if (is_taken(word, names_)) return source_type(word, word.find('.') != word.npos);
    Type result = elementary_type(word);
    if (result.kind == Kind::address) scanner_.take("payable");
    return result;
  }

  /// The fields count against the declaration's limits, which also ends a struct that contains itself.
  Type struct_type(std::string_view fields, size_t depth) {
    const Scanner outer = std::exchange(scanner_, Scanner(fields));
    Type result = type(depth);
    expect_end();
    scanner_ = outer;
    return result;
  }

  static Type source_type(const std::string& name, bool is_enum) {
    // A signature has no such word, so there the name alone must tell what it is.
    if (!is_capital(name.front()) || is_enum != (name.find('.') != name.npos)) {
      throw SyntaxError("`{}` cannot be hashed by name: write `{}`", name,
                        is_enum ? "uint8`, or for an old library's event `Library.Enum" : "address");
    }
    Type result = elementary_type(is_enum ? "uint8" : "address");
    result.source_name = name;
    return result;
  }

  std::optional<size_t> array_length() {
    const std::optional<size_t> length = parse_size(scanner_.next_word());
    if (length) scanner_.take_word();
    if (!scanner_.take(']')) refuse(length ? "`]`" : "an array's length in digits, or `]`,");
    return length;
  }

  Scanner scanner_;
  TypeNames names_;
  const Structs* structs_;
  size_t parameter_count_ = 0;
};

Declaration checked(Declaration declaration) {
  const size_t count = std::ranges::count_if(declaration.parameters, &Parameter::indexed);
  const size_t most = declaration.anonymous ? max_topics : max_topics - 1;
  if (count <= most) return declaration;
  throw SyntaxError("{} has {} indexed parameters, but its log has topics for only {}", declaration.name,
                    count, most);
}

void clear_source_names(Type& type) {
  type.source_name.clear();
  for (Type& child : type.children) clear_source_names(child);
}

}  // namespace

Declaration parse_declaration(std::string_view text) {
  return checked(Parser(text, TypeNames::none).whole_declaration());
}

std::vector<Declaration> parse_source_declaration(std::string_view text, const Structs& structs) {
  Declaration named = checked(Parser(text, TypeNames::conventional, &structs).whole_declaration());
  if (source_names(named).empty()) return {std::move(named)};
  Declaration plain = named;
  for (Parameter& parameter : plain.parameters) clear_source_names(parameter.type);
  if (plain.anonymous) return {std::move(plain)};
  return {std::move(named), std::move(plain)};
}

Declaration parse_signature(std::string_view text) {
  return checked(Parser(text, TypeNames::any).whole_declaration());
}

Type parse_type(std::string_view text) {
  return Parser(text, TypeNames::any).whole_type();
}

}  // namespace ethidx::abi
