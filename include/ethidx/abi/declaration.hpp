#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <map>
#include "ethidx/abi/type.hpp"
#include "ethidx/base/bytes.hpp"
#include "ethidx/base/errors.hpp"

namespace ethidx::abi {

// Signatures come from strangers. The text limit holds whatever the others allow, so a declaration that was
// read can always be written and read again.
constexpr size_t max_declaration_bytes = size_t{1} << 20;
constexpr size_t max_name_bytes = 512;
constexpr size_t max_parameters = 1024;  ///< The components of tuples count too.
constexpr size_t max_nesting = 32;       ///< Tuples and array dimensions together.
constexpr size_t max_array_length = size_t{1} << 20;
constexpr size_t max_static_bytes = max_array_length * word_size;  ///< Of one fixed array or tuple.

/// A declaration or an ABI that cannot be read. The message gives the cause.
class SyntaxError : public Error {
 public:
  using Error::Error;
};

struct Parameter {
  Type type;
  std::string name;  ///< Empty if it has none.
  bool indexed = false;
};

/// An event's signature with its indexed flags.
struct Declaration {
  std::string name;
  std::vector<Parameter> parameters;
  bool anonymous = false;
};

/// Reads `Transfer(address indexed from, ...)` as people write it, or a bare signature. Throws SyntaxError.
Declaration parse_declaration(std::string_view text);

/// The type that each struct or enum stands for, as text, by its name.
using Structs = std::map<std::string, std::string, std::less<>>;

/// The same for text that may be copied from source code, and name an enum (`Book.Side`) or an interface
/// (`IERC20`). Compilers have hashed those in two ways, so it then gives two: by name, and by ABI type.
std::vector<Declaration> parse_source_declaration(std::string_view text, const Structs& structs = {});

/// Reads the text that a topic is the hash of, in which any type's name may stand. Throws SyntaxError.
Declaration parse_signature(std::string_view text);

/// Reads a type alone, such as `uint[2]`, as a compiler writes it. Throws SyntaxError.
Type parse_type(std::string_view text);

/// The names of enums and contracts in its signature.
std::vector<std::string> source_names(const Declaration& declaration);

/// True if it tells no more than a text signature does: no parameter has a name or is indexed.
bool is_bare(const Declaration& declaration);

/// `Transfer(address,address,uint256)`.
std::string signature_of(const Declaration& declaration);
Hash32 topic_of(const Declaration& declaration);

/// The one spelling of the whole declaration, without `event`, which `parse_declaration` reads back.
std::string to_string(const Declaration& declaration);
std::vector<std::string> texts_of(const std::vector<Declaration>& declarations);

/// The parameters as the `inputs` array of an ABI: name, type, indexed and components.
std::string parameters_json(const Declaration& declaration);

}  // namespace ethidx::abi
