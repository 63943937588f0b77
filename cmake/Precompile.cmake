# Parsing these headers is about a quarter of the time that a source file takes, in the build and in the lint.
set(ETHIDX_COMMON_HEADERS
  <fmt/core.h> <algorithm> <array> <atomic> <chrono> <condition_variable> <deque> <filesystem> <functional> <map>
  <memory> <mutex> <optional> <set> <span> <stop_token> <string> <thread> <unordered_map> <variant> <vector>)

# ethidx_precompile(NAME HEADER...) makes the target NAME, for target_precompile_headers(... REUSE_FROM NAME).
function(ethidx_precompile name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
  target_link_libraries(${name} PRIVATE fmt::fmt)
  target_precompile_headers(${name} PRIVATE ${ARGN})
endfunction()

ethidx_precompile(ethidx_headers ${ETHIDX_COMMON_HEADERS})
