#pragma once

#include "ethidx/consumer/cursor.hpp"
#include "ethidx/outputs/webhook.hpp"

namespace ethidx::outputs {

inline consumer::Key webhook_key(const std::string& name) {
  return {"webhook", name};
}

/// Stores the webhook, with the streams that may have its `topic`. An edit keeps the cursor, and applies only
/// to later blocks. It needs a transaction.
void register_webhook(pg::Connection& db, const Webhook& webhook, const std::optional<Hash32>& topic);

/// The rows of earlier blocks are not sent, whatever changes in them.
BlockNumber first_sent_block(pg::Connection& db, const std::string& name);

}  // namespace ethidx::outputs
