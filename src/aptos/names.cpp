#include "ethidx/aptos/names.hpp"

#include <algorithm>
#include <array>

#include "ethidx/base/text.hpp"

namespace ethidx::aptos {
namespace {

constexpr size_t address_digits = 64;
constexpr int deepest_nesting = 32;
constexpr std::array<std::string_view, 15> primitives{"bool", "address", "signer", "u8",   "u16",
                                                      "u32",  "u64",     "u128",   "u256", "i8",
                                                      "i16",  "i32",     "i64",    "i128", "i256"};

bool is_word_letter(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '_';
}

std::string_view take_word(std::string_view& text) {
  const std::string_view word(text.begin(), std::ranges::find_if_not(text, is_word_letter));
  text.remove_prefix(word.size());
  return word;
}

/// Reads a type, and spells it as a node would.
class TypeReader {
 public:
  explicit TypeReader(std::string_view text) : rest_(text) {}

  std::optional<std::string> whole_struct() {
    return read_struct(word(), 0) && trim(rest_).empty() ? std::optional(spelled_) : std::nullopt;
  }

 private:
  std::string_view word() {
    rest_ = trim(rest_);
    return take_word(rest_);
  }

  bool take(std::string_view mark) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(mark.size());
    spelled_ += mark == "," ? ", " : mark;
    return true;
  }

  bool read_member() {
    if (!take("::")) return false;
    const std::string_view name = word();
    spelled_ += name;
    return is_identifier(name);
  }

  bool read_struct(std::string_view first_word, int depth) {
    const std::optional<std::string> address = long_address(first_word);
    spelled_ += address.value_or("");
    if (!address || !read_member() || !read_member()) return false;
    if (!take("<")) return true;
    while (read_type(depth + 1)) {
      if (!take(",")) return take(">");
    }
    return false;
  }

  bool read_type(int depth) {
    if (depth > deepest_nesting) return false;
    const std::string_view first = word();
    if (first != "vector" && std::ranges::find(primitives, first) == primitives.end())
      return read_struct(first, depth);
    spelled_ += first;
    return first != "vector" || (take("<") && read_type(depth + 1) && take(">"));
  }

  std::string_view rest_;
  std::string spelled_;
};

}  // namespace

std::optional<std::string> long_address(std::string_view text) {
  std::string digits = to_lower(text);
  if (digits.starts_with("0x")) digits.erase(0, 2);
  if (digits.empty() || digits.size() > address_digits ||
      digits.find_first_not_of("0123456789abcdef") != std::string::npos)
    return std::nullopt;
  return "0x" + std::string(address_digits - digits.size(), '0') + digits;
}

std::string long_type(std::string_view type) {
  std::string spelled;
  while (!type.empty()) {
    const std::string_view word = take_word(type);
    const auto address = word.starts_with("0x") ? long_address(word) : std::nullopt;
    spelled += address ? *address : word;
    spelled += type.substr(0, 1);
    type.remove_prefix(std::min<size_t>(1, type.size()));
  }
  return spelled;
}

std::optional<std::string> parse_struct_tag(std::string_view text) {
  return TypeReader(text).whole_struct();
}

bool is_identifier(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text.front())) == 0 &&
         std::ranges::all_of(text, is_word_letter);
}

}  // namespace ethidx::aptos
