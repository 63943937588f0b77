#pragma once

#include "ethidx/projection/registry.hpp"

// Two layouts of one event that index equally many parameters fit the same logs, and give different values.
// Only an ABI can tell which a log has. What the stored ABIs say is written into a projection's files, so
// that its state is rebuilt when that changes.

namespace ethidx::projection {

/// Which parameters are indexed.
using Layout = std::vector<bool>;

Layout layout_of(const abi::Declaration& event);

/// An event as a stored ABI has it, for some contracts and from some block on.
struct AbiEvent {
  abi::Declaration event;
  std::string contracts;  ///< SQL that is true for their events. It is `true` for an ABI of the whole chain.
  BlockNumber from = 0;
};

/// Those with that topic that may apply to the definition's streams. Of two that apply to a log, the first
/// counts.
std::vector<AbiEvent> abi_events(pg::Connection& db, const Definition& definition, const Hash32& topic);

/// SQL that is true of the events that have `layout`, or nothing if `given` takes no log from it. Where no
/// ABI applies, a log has it if it `is_default`, unless the SQL `excepted` is true of it.
std::optional<std::string> layout_condition(const Layout& layout, std::vector<AbiEvent> given,
                                            bool is_default, const std::string& excepted = "");

/// Keeps each of the user's files from the logs to which their contract's ABI gives another layout: the
/// user's ABI, or else an explorer's.
void add_layout_conditions(pg::Connection& db, Definition& definition);

}  // namespace ethidx::projection
