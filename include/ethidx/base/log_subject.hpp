#pragma once

#include <string>

namespace ethidx::log {

/// What this thread's messages are about, such as one of several chains. It stands before each of them, and
/// threads that a StopGroup spawns inherit it.
std::string& subject();

}  // namespace ethidx::log
