#include "ethidx/base/bytes.hpp"
#include "target.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ethidx::fuzz::try_input(ethidx::as_text({data, size}));
  return 0;
}
