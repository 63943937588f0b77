#pragma once

#include "ethidx/config/invocation.hpp"
#include "ethidx/config/range_request.hpp"
#include "ethidx/outputs/webhook.hpp"

namespace ethidx::config {

struct WebhookRequest {
  outputs::WebhookSettings settings;
  std::optional<RangeRequest> start;  ///< Without one, it starts where its streams do.
};

/// Where a chain's rows go besides the database, and how long they stay in it.
struct OutputRequest {
  std::vector<WebhookRequest> webhooks;
  std::optional<std::filesystem::path> archive;
  std::optional<int64_t> keep_seconds;
};

/// Of one chain's part of the invocation.
OutputRequest read_outputs(const Invocation& part);

/// The same for every way to write the folder.
std::filesystem::path archive_folder(const Value& value);

}  // namespace ethidx::config
