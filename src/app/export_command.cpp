#include "commands.hpp"

namespace ethidx::app {

int export_command(const Invocation& /*invocation*/, const std::stop_token& /*stop*/) {
  throw UsageError("this ethidx cannot export");
}

}  // namespace ethidx::app
