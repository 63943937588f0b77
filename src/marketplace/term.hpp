#pragma once

#include "ethidx/abi/declaration.hpp"
#include "rules.hpp"

namespace ethidx::marketplace {

/// What is known of a value at the start. The fields of a Move struct are `unknown`.
enum class Sort { unknown, text, number, boolean, address, bytes, hashed_text };

/// An SQL expression of the type text, over the row `event`.
struct Term {
  std::string sql;
  Sort sort = Sort::unknown;
};

/// Any text as an SQL constant on one line, spelled as it would be stored.
std::string literal(std::string_view text);

/// Throws, blaming `place`, unless the term may be of that sort.
void require_sort(const Term& term, Sort wanted, const Entry& place);

/// `listing.price` of an EVM event, whose parameters the engine must be given with no names.
Term evm_field(const abi::Declaration& event, std::string_view path, const Entry& place);
Term move_field(std::string_view path);

/// Fields, constants and the functions on them. With no `event`, the fields are a Move struct's.
Term read_expression(std::string_view text, const abi::Declaration* event, const Entry& place);

/// One text of several, which no other parts give.
Term joined(const std::vector<Term>& parts);

}  // namespace ethidx::marketplace
