#pragma once

#include <memory>

#include "ethidx/model/filter.hpp"

namespace ethidx {

/// A kind of log that names a child contract.
struct Announcement {
  Hash32 topic{};
  size_t topic_count = 1;
  size_t word = 0;  ///< Counts through the topics after the first, and then the data.
  /// If that word is the offset of a struct: the word in the struct, and so on for each further offset.
  std::vector<size_t> then;

  bool operator==(const Announcement&) const = default;
};

struct FactoryRule {
  std::set<Address> addresses;
  std::vector<Announcement> announcements;  ///< By topic, count and word.

  /// Selects the announcements.
  [[nodiscard]] Filter parent_filter() const;
};

/// Each contract with the block that first announced it.
using ChildList = std::vector<std::pair<Address, BlockNumber>>;

/// What was known of a factory's children at one moment. Copies share the list.
class Children {
 public:
  BlockNumber read_to = -1;  ///< The children are known up to this block.
  int64_t revision = -1;     ///< Changes whenever some are taken back.

  void add(ChildList more);
  /// A child's logs count from the start of the block that announces it.
  [[nodiscard]] bool include(const Address& address, BlockNumber block) const;
  /// Those announced up to `block`. Nothing if they are more than `most`.
  [[nodiscard]] std::optional<std::set<Address>> listed(BlockNumber block, size_t most) const;

 private:
  std::shared_ptr<const ChildList> sorted_ = std::make_shared<ChildList>();
};

}  // namespace ethidx
