#include "ethidx/model/refusal.hpp"

namespace ethidx {

std::string_view to_string(RefusalKind kind) {
  switch (kind) {
    case RefusalKind::range: return "range too wide";
    case RefusalKind::results: return "too many results";
    case RefusalKind::size: return "reply too large";
    case RefusalKind::batch: return "batch too large";
    case RefusalKind::filter_size: return "filter too long";
    case RefusalKind::needs_address: return "needs an address";
    case RefusalKind::rate: return "rate limited";
    case RefusalKind::quota: return "quota spent";
    case RefusalKind::auth: return "not authorized";
    case RefusalKind::method: return "method not served";
    case RefusalKind::pruned: return "history pruned";
    case RefusalKind::not_yet_known: return "block not yet known";
    case RefusalKind::no_block: return "no such block";
    case RefusalKind::timeout: return "timed out";
    case RefusalKind::unreachable: return "unreachable";
    case RefusalKind::passing: return "failed";
    case RefusalKind::unprovable:
    case RefusalKind::unverifiable: return "cannot be verified";
    case RefusalKind::wrong: return "wrong reply";
    case RefusalKind::reverted: return "reverted";
    case RefusalKind::out_of_gas: return "out of gas";
    case RefusalKind::block_by_hash: return "takes no block hash";
  }
  return "";
}

bool lacks_method(const Refusal& refusal) {
  return refusal.kind == RefusalKind::method || refusal.kind == RefusalKind::auth;
}

bool is_about_endpoint(const Refusal& refusal) {
  using enum RefusalKind;
  return refusal.kind == rate || refusal.kind == quota || refusal.kind == unreachable ||
         refusal.kind == wrong;
}

std::string describe(const Refusal& refusal) {
  if (refusal.kind == RefusalKind::passing) return refusal.message;
  return std::string(to_string(refusal.kind)) + ": " + refusal.message;
}

}  // namespace ethidx
