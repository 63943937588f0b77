#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "ethidx/base/time.hpp"
#include "ethidx/model/block_range.hpp"
#include "ethidx/model/service.hpp"
#include "ethidx/model/verification.hpp"

namespace ethidx {

enum class RefusalKind {
  range,          ///< Too many blocks in one request.
  results,        ///< Too many logs in one reply.
  size,           ///< Too many bytes in one reply.
  batch,          ///< Too many calls in one request.
  filter_size,    ///< Too many addresses or topics in one filter.
  needs_address,  ///< Logs are served only for a filter with an address.
  rate,
  quota,
  auth,
  method,
  pruned,
  not_yet_known,
  no_block,  ///< The chain has no block at that height.
  timeout,
  unreachable,  ///< No connection was made.
  passing,      ///< Anything else, which may not happen again.
  unprovable,  ///< No reply in this form could pass: it lacks what the proof needs, or its format is unknown.
  unverifiable,   ///< A proof failed where ethidx may not know the chain's rules.
  wrong,          ///< The reply cannot be true.
  reverted,       ///< A contract's call has failed, which is its answer and no fault of the endpoint.
  out_of_gas,     ///< The same, unless the endpoint allows less gas than was asked for.
  block_by_hash,  ///< It takes only a number where a block is named by its hash (EIP-1898).
};

constexpr bool is_halt(RefusalKind kind) {
  return kind == RefusalKind::reverted || kind == RefusalKind::out_of_gas;
}

std::string_view to_string(RefusalKind kind);

/// Why an endpoint did not give what was asked.
struct Refusal {
  RefusalKind kind = RefusalKind::passing;
  std::string message;                ///< One line, with no secret.
  std::optional<int64_t> limit;       ///< As stated, in the unit of the kind.
  std::optional<Duration> wait;       ///< As stated.
  std::optional<BlockNumber> block;   ///< The block at fault.
  std::optional<Verification> level;  ///< Set if only this level and stronger ones are affected.
  /// For `unverifiable`: the reply had all that the proof needs, and did not pass it.
  bool is_mismatch = false;
  /// With `unprovable`: the reply has a type or a field that ethidx does not know. That was a lie if another
  /// endpoint passes the proof.
  bool unknown_format = false;
  /// Set if only this is affected: up to `block` or with none everywhere, and for `wait` if that is set.
  std::optional<Service> lacked;
};

/// Whether the method is switched off, or is for a dearer plan.
bool lacks_method(const Refusal& refusal);
/// Whether it is about the endpoint as a whole, so that no other way of asking can help.
bool is_about_endpoint(const Refusal& refusal);

/// Its kind and message, as one line.
std::string describe(const Refusal& refusal);

class Refused : public std::runtime_error {
 public:
  explicit Refused(Refusal refusal) : std::runtime_error(refusal.message), refusal_(std::move(refusal)) {}
  Refused(RefusalKind kind, std::string message, std::optional<BlockNumber> block = std::nullopt)
      : Refused(Refusal{.kind = kind, .message = std::move(message), .block = block}) {}

  [[nodiscard]] const Refusal& refusal() const { return refusal_; }

 private:
  Refusal refusal_;
};

}  // namespace ethidx
