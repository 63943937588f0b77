#include "ethidx/base/base64.hpp"

#include <cryptopp/base64.h>

namespace ethidx {
namespace {

std::string passed_through(CryptoPP::BufferedTransformation& filter, std::string_view input) {
  std::string output;
  filter.Attach(new CryptoPP::StringSink(output));
  filter.PutMessageEnd(reinterpret_cast<const CryptoPP::byte*>(input.data()), input.size());
  return output;
}

std::string_view unpadded(std::string_view text) {
  return text.substr(0, text.find_last_not_of('=') + 1);
}

}  // namespace

std::string to_base64(std::string_view bytes) {
  CryptoPP::Base64Encoder encoder(nullptr, false);
  return passed_through(encoder, bytes);
}

// The decoder skips what it does not know.
std::optional<std::string> from_base64(std::string_view text) {
  CryptoPP::Base64Decoder decoder;
  std::string bytes = passed_through(decoder, text);
  return unpadded(to_base64(bytes)) == unpadded(text) ? std::optional(std::move(bytes)) : std::nullopt;
}

}  // namespace ethidx
