#include "decimal.hpp"

#include <fmt/format.h>

#include <boost/endian/conversion.hpp>

namespace ethidx::abi {
namespace {

using Limbs = std::array<uint64_t, 4>;  // the most significant first

/// The largest power of ten that a limb holds, so that one division gives 19 digits.
constexpr uint64_t group_base = 10'000'000'000'000'000'000U;
constexpr size_t group_digits = 19;

Limbs limbs_of(Word word) {
  Limbs limbs{};
  for (size_t i = 0; i < limbs.size(); ++i) limbs[i] = boost::endian::load_big_u64(&word[8 * i]);
  return limbs;
}

Limbs negated(Limbs limbs) {
  bool carry = true;
  for (size_t i = limbs.size(); i-- > 0;) {
    limbs[i] = ~limbs[i] + (carry ? 1 : 0);
    carry = carry && limbs[i] == 0;
  }
  return limbs;
}

/// Divides by `group_base` and returns the remainder.
uint64_t take_last_group(Limbs& limbs) {
  uint64_t remainder = 0;
  for (uint64_t& limb : limbs) {
    const __uint128_t dividend = __uint128_t{remainder} << 64 | limb;
    if (dividend == 0) continue;
    limb = static_cast<uint64_t>(dividend / group_base);
    remainder = static_cast<uint64_t>(dividend) - limb * group_base;
  }
  return remainder;
}

void append_digits(std::string& out, Limbs limbs) {
  const bool fits_a_limb = (limbs[0] | limbs[1] | limbs[2]) == 0;
  const fmt::format_int last(fits_a_limb ? limbs[3] : take_last_group(limbs));
  if (!fits_a_limb) {
    append_digits(out, limbs);
    out.append(group_digits - last.size(), '0');
  }
  out.append(last.data(), last.size());
}

void append_magnitude(std::string& out, const Limbs& limbs, size_t decimals) {
  const size_t start = out.size();
  append_digits(out, limbs);
  if (decimals == 0) return;
  const size_t digits = out.size() - start;
  if (digits <= decimals) out.insert(start, decimals + 1 - digits, '0');
  out.insert(out.size() - decimals, 1, '.');
  out.resize(out.find_last_not_of('0') + 1);
  if (out.ends_with('.')) out.pop_back();
}

}  // namespace

void append_unsigned(std::string& out, Word word, size_t decimals) {
  append_magnitude(out, limbs_of(word), decimals);
}

void append_signed(std::string& out, Word word, size_t decimals) {
  const bool negative = word[0] >= 0x80;
  if (negative) out += '-';
  append_magnitude(out, negative ? negated(limbs_of(word)) : limbs_of(word), decimals);
}

}  // namespace ethidx::abi
