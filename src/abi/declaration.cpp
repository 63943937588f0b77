#include "ethidx/abi/declaration.hpp"

#include <algorithm>
#include <boost/json.hpp>

#include "ethidx/base/keccak.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::abi {
namespace {

enum class Style { signature, declaration, json };

std::string spell(const Type& type, Style style);

std::string spell_tuple(const Type& tuple, Style style) {
  if (style == Style::json) return "tuple";
  std::vector<std::string> components;
  for (size_t i = 0; i < tuple.children.size(); ++i) {
    const std::string& name = tuple.component_names[i];
    components.push_back(spell(tuple.children[i], style));
    if (style == Style::declaration && !name.empty()) components.back() += " " + name;
  }
  return "(" + join(components, style == Style::signature ? "," : ", ") + ")";
}

std::string spell(const Type& type, Style style) {
  if (!type.source_name.empty() && style == Style::signature) return type.source_name;
  if (!type.source_name.empty() && style == Style::declaration)
    return (type.kind == Kind::address ? "contract " : "enum ") + type.source_name;
  const size_t bits = 8 * type.width;
  switch (type.kind) {
    case Kind::address: return "address";
    case Kind::boolean: return "bool";
    case Kind::unsigned_integer: return fmt::format("uint{}", bits);
    case Kind::signed_integer: return fmt::format("int{}", bits);
    case Kind::unsigned_fixed: return fmt::format("ufixed{}x{}", bits, type.decimals);
    case Kind::signed_fixed: return fmt::format("fixed{}x{}", bits, type.decimals);
    case Kind::fixed_bytes: return fmt::format("bytes{}", type.width);
    case Kind::function: return "function";
    case Kind::bytes: return "bytes";
    case Kind::string: return "string";
    case Kind::fixed_array: return fmt::format("{}[{}]", spell(type.element(), style), type.length);
    case Kind::array: return spell(type.element(), style) + "[]";
    case Kind::tuple: break;
  }
  return spell_tuple(type, style);
}

bool has_names(const Type& type) {
  return !std::ranges::all_of(type.component_names, &std::string::empty) ||
         std::ranges::any_of(type.children, has_names);
}

void add_source_names(const Type& type, std::vector<std::string>& names) {
  if (!type.source_name.empty()) names.push_back(type.source_name);
  for (const Type& child : type.children) add_source_names(child, names);
}

/// An entry of an ABI's `inputs`. The components of a tuple have no `indexed`.
boost::json::object input_json(const Type& type, std::string_view name, std::optional<bool> indexed) {
  boost::json::object input{{"name", name}, {"type", spell(type, Style::json)}};
  if (indexed) input["indexed"] = *indexed;
  const Type* innermost = &type;
  while (innermost->is_array()) innermost = &innermost->element();
  if (innermost->kind != Kind::tuple) return input;

  boost::json::array& components = input["components"].emplace_array();
  for (size_t i = 0; i < innermost->children.size(); ++i)
    components.push_back(input_json(innermost->children[i], innermost->component_names[i], std::nullopt));
  return input;
}

}  // namespace

std::string to_string(const Type& type) {
  return spell(type, Style::declaration);
}

std::vector<std::string> source_names(const Declaration& declaration) {
  std::vector<std::string> names;
  for (const Parameter& parameter : declaration.parameters) add_source_names(parameter.type, names);
  return names;
}

bool is_bare(const Declaration& declaration) {
  return !declaration.anonymous &&
         std::ranges::none_of(declaration.parameters, [](const Parameter& parameter) {
           return parameter.indexed || !parameter.name.empty() || has_names(parameter.type);
         });
}

std::string signature_of(const Declaration& declaration) {
  std::vector<std::string> types;
  types.reserve(declaration.parameters.size());
  for (const Parameter& parameter : declaration.parameters)
    types.push_back(spell(parameter.type, Style::signature));
  return declaration.name + "(" + join(types, ",") + ")";
}

Hash32 topic_of(const Declaration& declaration) {
  return keccak256(signature_of(declaration));
}

std::string to_string(const Declaration& declaration) {
  std::vector<std::string> parameters;
  for (const Parameter& parameter : declaration.parameters) {
    parameters.push_back(spell(parameter.type, Style::declaration));
    if (parameter.indexed) parameters.back() += " indexed";
    if (!parameter.name.empty()) parameters.back() += " " + parameter.name;
  }
  return declaration.name + "(" + join(parameters, ", ") + (declaration.anonymous ? ") anonymous" : ")");
}

std::vector<std::string> texts_of(const std::vector<Declaration>& declarations) {
  std::vector<std::string> texts;
  texts.reserve(declarations.size());
  for (const Declaration& declaration : declarations) texts.push_back(to_string(declaration));
  return texts;
}

std::string parameters_json(const Declaration& declaration) {
  boost::json::array inputs;
  for (const Parameter& parameter : declaration.parameters)
    inputs.push_back(input_json(parameter.type, parameter.name, parameter.indexed));
  return boost::json::serialize(inputs);
}

}  // namespace ethidx::abi
