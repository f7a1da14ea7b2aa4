// SHA-256 from the OpenSSL that Node exports to addons. Loading node:crypto instead would cost every command 5 ms.
#include "addon.h"

enum { DIGEST_BYTES = 32 };

// Weak, so that the addon also loads into a Node that exports no OpenSSL.
__attribute__((weak, visibility("default"))) unsigned char *SHA256(const void *, size_t, unsigned char *);
__attribute__((weak, visibility("default"))) const void *EVP_sha256(void);
__attribute__((weak, visibility("default"))) unsigned char *HMAC(const void *, const void *key, int, const void *, size_t,
                                                                 unsigned char *, unsigned *);

FUNCTION(sha256) {
  ARGUMENTS(2);
  size_t length, key_length;
  const char *data = to_bytes(env, arguments[0], &length), *key = to_bytes(env, arguments[1], &key_length);
  unsigned char digest[DIGEST_BYTES];
  if (!SHA256 || !HMAC || !EVP_sha256) return NULL;
  bool done = key_length ? HMAC(EVP_sha256(), key, key_length, data, length, digest, NULL) : SHA256(data, length, digest);
  if (!done) return NULL;
  char hex[2 * DIGEST_BYTES];
  for (size_t i = 0; i < sizeof hex; i++) hex[i] = "0123456789abcdef"[digest[i / 2] >> (i % 2 ? 0 : 4) & 15];
  return from_text(env, hex, sizeof hex);
}
