#include "word.hpp"

#include <boost/endian/conversion.hpp>

#include "decimal.hpp"
#include "ethidx/base/hex.hpp"

namespace ethidx::abi {

size_t count_leading(ByteView bytes, uint8_t filler) {
  const uint64_t eight_fillers = filler * uint64_t{0x0101010101010101};
  size_t count = 0;
  while (count + 8 <= bytes.size() && boost::endian::load_little_u64(&bytes[count]) == eight_fillers)
    count += 8;
  while (count < bytes.size() && bytes[count] == filler) ++count;
  return count;
}

std::optional<size_t> read_size(Word word) {
  if (!is_zero(word.first<word_size - 4>())) return std::nullopt;
  return boost::endian::load_big_u32(word.last<4>().data());
}

bool is_clean(const Type& type, Word word) {
  const size_t unused = word_size - type.width;
  switch (type.kind) {
    case Kind::boolean: return is_zero(word.first(unused)) && word.back() <= 1;
    case Kind::signed_integer:
    case Kind::signed_fixed:
      return count_leading(word.first(unused), word[unused] < 0x80 ? 0 : 0xff) == unused;
    case Kind::fixed_bytes:
    case Kind::function: return is_zero(word.last(unused));
    default: return is_zero(word.first(unused));
  }
}

void append_word(std::string& out, const Type& type, Word word) {
  switch (type.kind) {
    case Kind::address: append_hex(out, word.last(type.width)); break;
    case Kind::boolean: out += word.back() == 0 ? "false" : "true"; break;
    case Kind::fixed_bytes:
    case Kind::function: append_hex(out, word.first(type.width)); break;
    case Kind::signed_integer:
    case Kind::signed_fixed: append_signed(out, word, type.decimals); break;
    default: append_unsigned(out, word, type.decimals);
  }
}

}  // namespace ethidx::abi
