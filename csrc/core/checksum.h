// Verifies an image before a driver gets it.
#pragma once

#include <array>
#include <string_view>

#include "core/failures.h"
#include "core/images.h"

namespace kw {

// Appended to the error when an image does not load.
constexpr const char* kDamaged = "; the image is damaged, so reinstall the package";

// CRC-32, as zlib has it.
inline u32 checksum_of(std::string_view bytes) {
  static constexpr auto kRemainders = [] {
    std::array<u32, 256> remainders = {};
    for (u32 byte = 0; byte < 256; ++byte) {
      u32 remainder = byte;
      for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ (remainder & 1) * 0xedb88320;
      remainders[byte] = remainder;
    }
    return remainders;
  }();
  u32 crc = ~0u;
  for (const unsigned char byte : bytes) crc = crc >> 8 ^ kRemainders[(crc ^ byte) & 255];
  return ~crc;
}

// An image's bytes, once its checksum matches. A driver would run damaged machine code silently.
inline std::string_view verified_bytes(const Image& image) {
  const char* begin = static_cast<const char*>(image.begin);
  const std::string_view bytes(begin, static_cast<const char*>(image.end) - begin);
  if (checksum_of(bytes) != image.checksum)
    throw Failure{Code::failed, std::string("the op's image has the wrong checksum") + kDamaged};
  return bytes;
}

}  // namespace kw
