#include "ethidx/abi/function.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/multiprecision/cpp_int.hpp>

#include "data_reader.hpp"
#include "ethidx/base/hex.hpp"
#include "ethidx/base/keccak.hpp"
#include "word.hpp"

namespace ethidx::abi {
namespace {

using BigInteger = boost::multiprecision::cpp_int;

constexpr size_t most_digits = 80;

void append_number(Bytes& out, const BigInteger& number) {
  Bytes digits;
  export_bits(number, std::back_inserter(digits), 8);
  out.resize(out.size() + word_size - digits.size());
  out.insert(out.end(), digits.begin(), digits.end());
}

/// Of a decimal number, times 10 to the power of `decimals`.
std::optional<BigInteger> scaled_number(std::string_view text, size_t decimals) {
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  const size_t point = std::min(text.find('.'), text.size());
  const std::string_view fraction = text.substr(std::min(point + 1, text.size()));
  if (point == 0 || point > most_digits || fraction.size() > decimals) return std::nullopt;
  BigInteger number;
  for (const char digit : fmt::format("{}{:0<{}}", text.substr(0, point), fraction, decimals)) {
    if (digit < '0' || digit > '9') return std::nullopt;
    number = 10 * number + (digit - '0');
  }
  return is_negative ? BigInteger(-number) : number;
}

bool append_integer(Bytes& out, const Type& type, std::string_view text) {
  const std::optional<BigInteger> number = scaled_number(text, type.decimals);
  const bool is_signed = type.kind == Kind::signed_integer || type.kind == Kind::signed_fixed;
  const BigInteger end = BigInteger(1) << (8 * type.width - (is_signed ? 1 : 0));
  if (!number || *number >= end || *number < (is_signed ? BigInteger(-end) : BigInteger(0))) return false;
  append_number(out, *number < 0 ? BigInteger(*number + (BigInteger(1) << (8 * word_size))) : *number);
  return true;
}

void append_padded(Bytes& out, ByteView bytes) {
  out.insert(out.end(), bytes.begin(), bytes.end());
  out.resize(out.size() + (word_size - bytes.size() % word_size) % word_size);
}

bool append_hex_value(Bytes& out, const Type& type, std::string_view text) {
  const std::optional<Bytes> bytes = parse_hex(text);
  if (!bytes || (type.kind != Kind::bytes && bytes->size() != type.width)) return false;
  if (type.kind == Kind::bytes) append_number(out, bytes->size());
  if (type.kind == Kind::address) {
    out.resize(out.size() + word_size - type.width);
    out.insert(out.end(), bytes->begin(), bytes->end());
  } else {
    append_padded(out, *bytes);
  }
  return true;
}

using Members = std::vector<std::pair<const Type*, std::string>>;

bool append_value(Bytes& out, const Type& type, std::string_view text);

bool append_members(Bytes& out, const Members& members) {
  size_t heads_size = 0;
  for (const auto& [type, text] : members) heads_size += type->head_size;
  Bytes tails;
  for (const auto& [type, text] : members) {
    if (type->dynamic) append_number(out, heads_size + tails.size());
    if (!append_value(type->dynamic ? tails : out, *type, text)) return false;
  }
  out.insert(out.end(), tails.begin(), tails.end());
  return true;
}

bool append_list(Bytes& out, const Type& type, std::string_view text) {
  boost::json::error_code error;
  const boost::json::value list = boost::json::parse(text, error, {}, {.max_depth = max_nesting + 1});
  if (error || !list.is_array()) return false;
  const size_t count = list.get_array().size();
  if (type.kind == Kind::array) {
    append_number(out, count);
  } else if (count != (type.kind == Kind::tuple ? type.children.size() : type.length)) {
    return false;
  }
  Members members;
  for (const boost::json::value& item : list.get_array()) {
    members.emplace_back(type.is_array() ? &type.element() : &type.children[members.size()],
                         item.is_string() ? std::string(item.get_string()) : boost::json::serialize(item));
  }
  return append_members(out, members);
}

bool append_value(Bytes& out, const Type& type, std::string_view text) {
  switch (type.kind) {
    case Kind::address:
    case Kind::fixed_bytes:
    case Kind::function:
    case Kind::bytes: return append_hex_value(out, type, text);
    case Kind::boolean: append_number(out, text == "true" ? 1 : 0); return text == "true" || text == "false";
    case Kind::string:
      append_number(out, text.size());
      append_padded(out, as_bytes(text));
      return true;
    case Kind::array:
    case Kind::fixed_array:
    case Kind::tuple: return append_list(out, type, text);
    default: return append_integer(out, type, text);
  }
}

bool read_values(std::span<const Parameter> parameters, ByteView data, Fit fit, Params& params) {
  params.clear();
  size_t heads_size = 0;
  for (const Parameter& parameter : parameters) heads_size += parameter.type.head_size;
  DataReader reader(data, fit, &params.buffer());
  if (!reader.claim(0, heads_size)) return false;
  for (size_t head = 0; const Parameter& parameter : parameters) {
    if (!reader.read_parameter(parameter.type, head)) return false;
    head += parameter.type.head_size;
    params.end_param();
  }
  return fit == Fit::tolerant || reader.is_all_explained();
}

}  // namespace

Bytes selector_of(std::string_view signature) {
  const Hash32 hash = keccak256(signature);
  return {hash.begin(), hash.begin() + sizeof(Selector)};
}

std::optional<Bytes> encode_call(const Declaration& function, std::span<const std::string_view> arguments) {
  Members members;
  for (size_t i = 0; i < function.parameters.size(); ++i)
    members.emplace_back(&function.parameters[i].type, arguments[i]);
  Bytes data = selector_of(signature_of(function));
  return append_members(data, members) ? std::optional(std::move(data)) : std::nullopt;
}

bool decode_arguments(std::span<const Parameter> parameters, ByteView data, Params& params) {
  return read_values(parameters, data, Fit::canonical, params);
}

bool decode_results(std::span<const Parameter> results, ByteView data, Params& params) {
  return read_values(results, data, Fit::tolerant, params);
}

}  // namespace ethidx::abi
