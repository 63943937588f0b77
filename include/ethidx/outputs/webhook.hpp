#pragma once

#include <atomic>

#include "ethidx/outputs/run_stream.hpp"
#include "ethidx/pg/database.hpp"

namespace ethidx::outputs {

/// A section `[webhooks.NAME]`.
struct WebhookSettings {
  std::string name;
  std::string url;                ///< A secret.
  std::vector<std::string> keys;  ///< The bytes of its secrets.
  std::string view;
  std::string condition;  ///< SQL over the view's columns.
  bool awaits_finality = true;
  std::string start_expression;  ///< The same whenever `from` means the same.

  bool operator==(const WebhookSettings&) const = default;
};

struct Webhook {
  WebhookSettings settings;
  ChainId chain_id = 0;
  BlockNumber start_block = 0;  ///< What `from` means now. It counts only if that key is new or edited.
  std::vector<RunStream> streams;
};

/// Gives a new webhook its cursor at once, so that no row is removed before `deliver` has begun. It needs a
/// transaction.
void hold_rows_for(pg::Connection& db, const Webhook& webhook);

/// Sends the view's rows until `last_round` is set. Then it goes as far as it can, and tries a failing
/// receiver for `patience`. If another process is sending them, it stands by. Throws Cancelled.
void deliver(const pg::Database& database, const Webhook& webhook, const std::atomic<bool>& last_round,
             Duration patience, const std::stop_token& stop);

/// Forgets its cursor and its unsent messages. Throws UsageError if there is none, or a run is sending for
/// it.
void remove_webhook(pg::Session& session, const std::string& name);

/// The key in a secret, which is `whsec_` and the base64 of 24 to 64 bytes.
std::optional<std::string> key_in_secret(std::string_view secret);

}  // namespace ethidx::outputs
