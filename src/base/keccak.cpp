#include "ethidx/base/keccak.hpp"

#include <cryptopp/keccak.h>

namespace ethidx {

Hash32 keccak256(ByteView bytes) {
  thread_local CryptoPP::Keccak_256 hasher;
  Hash32 hash;
  hasher.CalculateDigest(hash.data(), bytes.data(), bytes.size());
  return hash;
}

}  // namespace ethidx
