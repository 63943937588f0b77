#include "types.hpp"

#include <charconv>

#include "ethidx/base/text.hpp"

namespace ethidx::abi {
namespace {

constexpr size_t max_decimals = 80;
constexpr size_t function_width = 24;  // an address and a selector

size_t width_of_bits(std::string_view name, std::optional<size_t> bits) {
  if (bits && *bits >= 8 && *bits <= 256 && *bits % 8 == 0) return *bits / 8;
  throw SyntaxError("`{}` is not a type: its bits must be a multiple of 8, from 8 to 256", name);
}

Type integer_type(Kind kind, std::string_view name, std::string_view bits) {
  return {.kind = kind, .width = bits.empty() ? word_size : width_of_bits(name, parse_size(bits))};
}

Type fixed_point_type(Kind kind, std::string_view name, std::string_view sizes) {
  const auto parts = split(sizes.empty() ? "128x18" : sizes, 'x');
  const auto decimals = parts.size() == 2 ? parse_size(parts[1]) : std::nullopt;
  if (!decimals || *decimals > max_decimals) {
    throw SyntaxError("`{}` is not a type: write fixedMxN, with at most {} decimals", name, max_decimals);
  }
  return {.kind = kind, .width = width_of_bits(name, parse_size(parts[0])), .decimals = *decimals};
}

Type bytes_type(std::string_view name, std::string_view size) {
  if (size.empty()) return {.kind = Kind::bytes, .dynamic = true};
  const size_t width = parse_size(size).value_or(0);
  if (width < 1 || width > word_size) throw SyntaxError("`{}` is not a type: write bytes1 to bytes32", name);
  return {.kind = Kind::fixed_bytes, .width = width};
}

[[noreturn]] void refuse_unknown(std::string_view name) {
  const auto meant = nearest_word(name, {"address", "bool", "bytes", "bytes32", "string", "uint256"});
  if (meant && name.front() >= 'a') throw SyntaxError("unknown type `{}`: did you mean `{}`?", name, *meant);
  throw SyntaxError(
      "unknown type `{}`: write `address` for a contract, `uint8` for an enum, and a struct's fields in "
      "parentheses, as in `(uint256 id, address owner)`; in a library from before solc 0.5.8, write "
      "`contract Name` or `Library.Enum`",
      name);
}

size_t nesting_of(const Type& type) {
  size_t deepest = 0;
  for (const Type& child : type.children) deepest = std::max(deepest, nesting_of(child));
  return deepest + (type.is_array() || type.kind == Kind::tuple ? 1 : 0);
}

/// `heads` is what the type's children take in place. The limits keep it far from overflow.
Type sized(Type type, size_t heads) {
  if (nesting_of(type) > max_nesting) throw SyntaxError("types are nested more than {} deep", max_nesting);
  if (heads > max_static_bytes) {
    throw SyntaxError("a fixed array or tuple takes more than {} bytes", with_commas(max_static_bytes));
  }
  type.head_size = type.dynamic ? word_size : heads;
  return type;
}

}  // namespace

std::optional<size_t> parse_size(std::string_view digits) {
  size_t size = SIZE_MAX;
  const char* const end = std::from_chars(digits.begin(), digits.end(), size).ptr;
  if (digits.empty() || end != digits.end() || (digits.size() > 1 && digits[0] == '0')) return std::nullopt;
  return size;
}

Type elementary_type(std::string_view name) {
  if (name == "address") return {.kind = Kind::address, .width = sizeof(Address)};
  if (name == "bool") return {.kind = Kind::boolean, .width = 1};
  if (name == "string") return {.kind = Kind::string, .dynamic = true};
  if (name == "byte") return {.kind = Kind::fixed_bytes, .width = 1};
  if (name == "function") return {.kind = Kind::function, .width = function_width};

  const std::string_view family = name.substr(0, name.find_first_of("0123456789"));
  const std::string_view size = name.substr(family.size());
  if (family == "uint") return integer_type(Kind::unsigned_integer, name, size);
  if (family == "int") return integer_type(Kind::signed_integer, name, size);
  if (family == "bytes") return bytes_type(name, size);
  if (family == "ufixed") return fixed_point_type(Kind::unsigned_fixed, name, size);
  if (family == "fixed") return fixed_point_type(Kind::signed_fixed, name, size);
  refuse_unknown(name);
}

Type array_of(Type element, std::optional<size_t> length) {
  Type array{.kind = length ? Kind::fixed_array : Kind::array,
             .length = length.value_or(0),
             .dynamic = !length || element.dynamic};
  if (array.length > max_array_length) {
    throw SyntaxError("a fixed array has more than {} elements", with_commas(max_array_length));
  }
  const size_t heads = array.length * element.head_size;
  array.children.push_back(std::move(element));
  return sized(std::move(array), heads);
}

Type tuple_of(std::vector<Parameter> components) {
  Type tuple{.kind = Kind::tuple};
  size_t heads = 0;
  for (Parameter& component : components) {
    if (component.indexed)
      throw SyntaxError("a tuple's component cannot be indexed: only the whole tuple can");
    heads += component.type.head_size;
    tuple.dynamic = tuple.dynamic || component.type.dynamic;
    tuple.children.push_back(std::move(component.type));
    tuple.component_names.push_back(std::move(component.name));
  }
  return sized(std::move(tuple), heads);
}

}  // namespace ethidx::abi
