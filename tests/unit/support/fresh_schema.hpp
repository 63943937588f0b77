#pragma once

#include <unistd.h>

#include "ethidx/pg/database.hpp"
#include "ethidx/pg/private_cluster.hpp"

namespace ethidx::pg {

class Server {
 public:
  ~Server() {
    cluster_.reset();
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  Database fresh_schema() { return {cluster_->url(), fmt::format("test_{}", ++schemas_)}; }

 private:
  std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() / fmt::format("ethidx-store-{}", getpid());
  std::optional<PrivateCluster> cluster_{std::in_place, folder_, PrivateCluster::IfAbsent::create};
  int schemas_ = 0;
};

/// An empty schema, in a cluster that all the tests share.
inline Database fresh_schema() {
  static Server server;
  return server.fresh_schema();
}

}  // namespace ethidx::pg
