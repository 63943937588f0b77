#pragma once

#include <string>

#include "word.hpp"

// A 256-bit number over 10 to the power of `decimals`, in decimal, with no zeros at the end of its fraction.
namespace ethidx::abi {

void append_unsigned(std::string& out, Word word, size_t decimals);
/// The word is in two's complement.
void append_signed(std::string& out, Word word, size_t decimals);

}  // namespace ethidx::abi
