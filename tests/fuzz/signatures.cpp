#include "ethidx/abi/abi_file.hpp"
#include "ethidx/aptos/names.hpp"
#include "target.hpp"

namespace ethidx::fuzz {
namespace {

void check_declaration(const abi::Declaration& declaration) {
  const std::string text = to_string(declaration);
  expect(is_storable(text) && is_storable(parameters_json(declaration)), "a declaration can be stored");
  expect(to_string(abi::parse_declaration(text)) == text, "a declaration reads back as itself");
  const abi::Declaration bare = abi::parse_signature(signature_of(declaration));
  expect(is_bare(bare) && topic_of(bare) == topic_of(declaration), "its signature has the same topic");
}

}  // namespace

void try_input(std::string_view input) {
  if (const auto one = unless_rejected<abi::SyntaxError>([&] { return abi::parse_declaration(input); }))
    check_declaration(*one);
  if (const auto all = unless_rejected<abi::SyntaxError>([&] { return abi::parse_whole_abi(input); })) {
    for (const abi::Declaration& event : all->events) check_declaration(event);
    for (const abi::Declaration& function : all->functions) check_declaration(function);
  }
  if (const auto tag = aptos::parse_struct_tag(input)) {
    expect(aptos::parse_struct_tag(*tag) == tag, "a Move type reads back as itself");
    expect(aptos::long_type(*tag) == tag, "a Move type is spelled as its events' are");
  }
}

}  // namespace ethidx::fuzz
