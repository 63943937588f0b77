# Run at each build. It writes SOURCE, which names the commit that FOLDER is at, and leaves it alone if that is the same.
set(commit "")
if(EXISTS "${FOLDER}/.git")
  execute_process(COMMAND git -C "${FOLDER}" describe --always --dirty --abbrev=12 --exclude=*
    OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
file(CONFIGURE OUTPUT "${SOURCE}" @ONLY CONTENT [[
#include "ethidx/base/embedded.hpp"
std::string_view ethidx::built_commit() {
  return "@commit@";
}
]])
