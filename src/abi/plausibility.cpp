#include "plausibility.hpp"

#include <array>

namespace ethidx::abi {
namespace {

/// Types that authors index about as readily as each other.
enum class Group : uint8_t { address, identifier, small_integer, integer, boolean, hashed };

// Fitted to public declarations: addresses are indexed first, and indexed parameters mostly come in one run
// from the start.
constexpr std::array<int, 6> group_costs{0, 10, 16, 25, 29, 35};
constexpr int after_data_cost = 22;
constexpr int passed_its_like_cost = 6;

Group group_of(const Type& type) {
  switch (type.kind) {
    case Kind::address: return Group::address;
    case Kind::fixed_bytes:
    case Kind::function: return Group::identifier;
    case Kind::boolean: return Group::boolean;
    default: break;
  }
  if (!type.is_word()) return Group::hashed;
  return type.width <= sizeof(uint64_t) ? Group::small_integer : Group::integer;
}

uint8_t bit_of(Group group) {
  return 1U << static_cast<uint8_t>(group);
}

/// What a word looks like, whatever its type.
enum class Shape : uint8_t {
  zero,
  count,    // up to 4 bytes: an id, a time, a small amount
  amount,   // up to 13 bytes
  wide,     // up to 18 bytes: a price in fixed point, or an address mined for leading zeros
  address,  // 19 or 20 bytes
  packed,   // up to 28 bytes
  hash,
  text,  // padded on the right
  ones,  // negative, or nearly the largest
};

Shape shape_of(Word word) {
  const size_t length = word_size - count_leading(word, 0);
  if (length == 0) return Shape::zero;
  if (length <= 4) return Shape::count;
  if (length <= 13) return Shape::amount;
  if (length <= 18) return Shape::wide;
  if (length <= sizeof(Address)) return Shape::address;
  if (length <= 28) return Shape::packed;
  if (count_leading(word, 0xff) >= 4) return Shape::ones;
  return is_zero(word.last<4>()) ? Shape::text : Shape::hash;
}

using ShapeCosts = std::array<uint8_t, 9>;

// clang-format off
//                                  zero count amount wide address packed hash text ones
constexpr ShapeCosts address_costs  { 27,   80,    90,  40,      1,     0,   0,   0,   0};  // no longer one fits
constexpr ShapeCosts small_costs    { 12,    5,    25,   0,      0,     0,   0,   0,  15};
constexpr ShapeCosts amount_costs   { 23,   12,     6,  44,     70,    45,  38,  75,  55};
constexpr ShapeCosts id_costs       { 20,    5,    20,  50,     55,    50,  28,  60,  60};
constexpr ShapeCosts signed_costs   { 25,   16,     8,  45,     70,    55,  70,  80,  12};
constexpr ShapeCosts bytes_costs    { 28,   48,    60,  60,     45,    50,   2,  22,  60};
constexpr ShapeCosts keccak_costs   {220,  220,   220, 220,    220,   220,   0, 220, 220};
// clang-format on
constexpr int unlimited_cost = 25;

const ShapeCosts& costs_of(const Type& type, bool indexed) {
  switch (group_of(type)) {
    case Group::address: return address_costs;
    case Group::identifier: return bytes_costs;
    case Group::hashed: return keccak_costs;
    case Group::integer: break;
    default: return small_costs;
  }
  if (type.kind == Kind::signed_integer || type.kind == Kind::signed_fixed) return signed_costs;
  return indexed ? id_costs : amount_costs;
}

int value_cost(const Type& type, Word word, bool indexed) {
  // The largest value of an amount's own type means "unlimited", whatever it looks like.
  const bool unlimited =
      group_of(type) == Group::integer && count_leading(word.last(type.width), 0xff) == type.width;
  return unlimited ? unlimited_cost : costs_of(type, indexed)[static_cast<size_t>(shape_of(word))];
}

}  // namespace

Habit Habit::with_data(const Type& type) const {
  return {true, static_cast<uint8_t>(passed_groups | bit_of(group_of(type)))};
}

int cost_of_indexing(const Type& type, Habit habit) {
  const Group group = group_of(type);
  return group_costs[static_cast<size_t>(group)] + (habit.after_data ? after_data_cost : 0) +
         ((habit.passed_groups & bit_of(group)) != 0 ? passed_its_like_cost : 0);
}

int cost_in_topic(const Type& type, Word topic) {
  return value_cost(type, topic, true);
}

int cost_in_data(const Type& type, ByteView head) {
  if (type.is_word()) return value_cost(type, word_at(head, 0), false);
  if (type.dynamic) return 0;
  int cost = 0;
  for (size_t i = 0; !head.empty(); ++i) {
    const Type& member = type.is_array() ? type.element() : type.children[i];
    cost += cost_in_data(member, head.first(member.head_size));
    head = head.subspan(member.head_size);
  }
  return cost;
}

}  // namespace ethidx::abi
