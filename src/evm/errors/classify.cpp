#include "ethidx/evm/classify.hpp"

#include "state_errors.hpp"
#include "word_regex.hpp"
#include "wording_numbers.hpp"
#include "wording_rules.hpp"

namespace ethidx::evm {
namespace {

using enum RefusalKind;

/// A filter this long can by itself make a request too large to accept.
constexpr int64_t bulky_filter = 100;
/// A budget that is back this soon is a rate limit, whatever it is called.
constexpr Duration brief_wait = 1min;

bool asks_for_logs(const Asked& asked) {
  return asked.method == "eth_getLogs";
}

bool names_no_block(const Asked& asked) {
  return asked.method == "eth_chainId" || asked.method == "eth_blockNumber";
}

bool can_be_true(RefusalKind kind, const Asked& asked) {
  switch (kind) {
    case range: return (asks_for_logs(asked) || asked.method == "trace_filter") && asked.blocks > 1;
    case results: return asks_for_logs(asked);
    case batch: return asked.calls > 1;
    case filter_size: return asks_for_logs(asked) && asked.filter_size > 1;
    case needs_address: return asks_for_logs(asked) && !asked.has_address;
    // Every node has these methods, so one bad backend of a load balancer has answered.
    case method: return !names_no_block(asked) && asked.method != "eth_getBlockByNumber";
    case pruned:
    case no_block: return !names_no_block(asked);
    default: return true;
  }
}

/// The few codes that have one meaning everywhere.
std::optional<RefusalKind> kind_of_code(std::optional<int64_t> code) {
  switch (code.value_or(0)) {
    case 429: return rate;
    case 4444: return pruned;
    case -32601: return method;
    case -39001: return not_yet_known;
    default: return std::nullopt;
  }
}

RefusalKind what_is_too_large(const Asked& asked) {
  if (asked.calls > 1) return batch;
  if (asked.blocks > 1) return range;
  return asked.filter_size >= bulky_filter ? filter_size : size;
}

std::optional<RefusalKind> kind_of_status(long status, const Asked& asked) {
  switch (status) {
    case 401: return auth;
    case 402: return quota;
    case 413: return what_is_too_large(asked);
    case 429: return rate;
    case 408:
    case 504:
    case 524: return timeout;
    default: return std::nullopt;
  }
}

/// Errors that say that something is refused, and nothing else.
std::optional<RefusalKind> kind_of_bare_refusal(const RpcError& error, const Wording& wording,
                                                const Asked& asked) {
  static const WordRegex limit("limit (exceeded|reached)");
  static const WordRegex forbidden("forbidden");
  if (wording.size() <= 3 && limit.starts_at(wording, 0)) {
    if (error.retry_after) return rate;
    // It is taken for a range until narrowing has failed; then logs are switched off.
    if (asks_for_logs(asked)) return asked.blocks > 1 ? range : method;
  }
  // A 403 that gives a reason in unknown words may be about old blocks or one method.
  const bool gives_no_reason = wording.size() == 0 || (wording.size() <= 12 && forbidden.found_in(wording));
  if (error.http_status == 403 && gives_no_reason) return auth;
  return std::nullopt;
}

std::optional<RefusalKind> kind_of_words(const RpcError& error, const Wording& wording) {
  // A page served as a success is a home page or a parked domain, and 405 is about the HTTP method.
  if (wording.is_web_page() && error.http_status < 400) return std::nullopt;
  if (error.http_status == 405 && !error.code) return std::nullopt;
  const std::optional<RefusalKind> kind = named_cause(wording);
  if (error.http_status == 413 && kind == size && !error.code) return std::nullopt;
  // Throttled callers are told to get a key or a plan.
  if (error.http_status == 429 && (kind == auth || kind == method)) return std::nullopt;
  if (wording.is_web_page() && kind != rate && kind != quota && kind != timeout && kind != auth)
    return std::nullopt;
  return kind;
}

RefusalKind kind_of(const RpcError& error, const Wording& wording, const Asked& asked) {
  std::optional<RefusalKind> kind = kind_of_words(error, wording);
  if (!kind) kind = kind_of_code(error.code);
  if (!kind) kind = kind_of_status(error.http_status, asked);
  if (!kind) kind = kind_of_bare_refusal(error, wording, asked);
  if (!kind && !wording.is_web_page()) kind = hinted_cause(wording);
  if (kind && can_be_true(*kind, asked)) return *kind;
  return error.http_status == 429 ? rate : passing;
}

std::optional<int64_t> if_below(std::optional<int64_t> limit, int64_t asked) {
  return limit && *limit < asked ? limit : std::nullopt;
}

void read_range_limit(Refusal& refusal, const Wording& wording, int64_t blocks) {
  const std::optional<int64_t> stated = stated_limit(wording, range, blocks);
  refusal.limit = if_below(stated, blocks);
  // Some servers suggest the refused range less one block, again and again.
  if (!refusal.limit) refusal.limit = if_below(narrowest_range(wording), blocks / 2 + 1);
  if (stated && !refusal.limit) refusal.kind = passing;
}

std::optional<int64_t> batch_limit(const Wording& wording, int64_t calls) {
  static const WordRegex no_batches(R"(batch\w* ~ $off|batch\w* ~ not ~ $served|not $served batch\w*)");
  const std::optional<int64_t> stated = stated_limit(wording, batch, calls);
  if (!stated && no_batches.found_in(wording)) return 1;
  return if_below(stated, calls);
}

std::optional<Duration> wait_of(const RpcError& error, const Wording& wording) {
  const std::optional<Duration> wait = std::max(error.retry_after, stated_wait(wording));
  if (!wait) return std::nullopt;
  return std::clamp(*wait, Duration::zero(), longest_wait);
}

bool is_soon_renewed(const Refusal& refusal, const Wording& wording) {
  static const WordRegex period("$period");
  return refusal.wait && *refusal.wait <= brief_wait && !period.found_in(wording);
}

}  // namespace

Refusal classify(const RpcError& error, const Asked& asked) {
  if (const std::optional<RefusalKind> kind = kind_of_state_error(error, asked)) return {*kind};
  const Wording wording(error.text);
  Refusal refusal{.kind = kind_of(error, wording, asked), .wait = wait_of(error, wording)};
  switch (refusal.kind) {
    case range: read_range_limit(refusal, wording, asked.blocks); break;
    case results: refusal.limit = stated_limit(wording, results, 0); break;
    case batch: refusal.limit = batch_limit(wording, asked.calls); break;
    case filter_size:
      refusal.limit = if_below(stated_limit(wording, filter_size, asked.filter_size), asked.filter_size);
      break;
    case pruned: refusal.block = last_missing_block(wording); break;
    case quota: refusal.kind = is_soon_renewed(refusal, wording) ? rate : quota; break;
    default: break;
  }
  return refusal;
}

}  // namespace ethidx::evm
