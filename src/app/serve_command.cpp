#include "commands.hpp"

namespace ethidx::app {

int serve_command(const Invocation& /*invocation*/, const std::stop_token& /*stop*/) {
  throw UsageError("this ethidx cannot serve");
}

}  // namespace ethidx::app
