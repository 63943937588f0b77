#pragma once

#include "storage.hpp"

namespace ethidx::app {

/// `--listen` and the token, checked before anything is started.
struct PanelSettings {
  explicit PanelSettings(const Settings& /*settings*/) {}
};

/// Serves the dashboard and the API for as long as it exists.
class Panel {
 public:
  Panel(const PanelSettings& /*settings*/, const store::Database& /*database*/) {}
};

}  // namespace ethidx::app
