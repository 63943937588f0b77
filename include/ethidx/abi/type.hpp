#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace ethidx::abi {

constexpr size_t word_size = 32;

enum class Kind {
  address,
  boolean,
  unsigned_integer,
  signed_integer,
  unsigned_fixed,
  signed_fixed,
  fixed_bytes,
  function,
  bytes,
  string,
  fixed_array,
  array,
  tuple,
};

/// An ABI type, with the sizes that decoding needs already worked out by the parser.
struct Type {
  Kind kind = Kind::unsigned_integer;
  size_t width = word_size;                  ///< The bytes of its word that an elementary value may use.
  size_t decimals = 0;                       ///< Of a fixed-point number.
  size_t length = 0;                         ///< Of a fixed array.
  std::vector<Type> children;                ///< An array's element, or a tuple's components.
  std::vector<std::string> component_names;  ///< One for each of a tuple's components; empty if it has none.
  bool dynamic = false;                      ///< Encoded apart, behind an offset.
  size_t head_size = word_size;              ///< The bytes it takes in place: the whole value, or its offset.
  /// The name of an enum or a contract, where the signature has that in place of `uint8` or `address`. solc
  /// before 0.5.8 hashed the events of libraries so.
  std::string source_name;

  [[nodiscard]] bool is_array() const { return kind == Kind::array || kind == Kind::fixed_array; }
  [[nodiscard]] const Type& element() const { return children.front(); }
  /// Whether a value is one word. An indexed parameter of any other type leaves only its hash in the topic.
  [[nodiscard]] bool is_word() const { return kind < Kind::bytes; }
};

/// The spelling in a declaration, such as `(uint256,address)[]`.
std::string to_string(const Type& type);

}  // namespace ethidx::abi
