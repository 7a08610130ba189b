// The interface of libquiclab_oqs.so, which is the same for every liboqs release and for SLH-DSA.
//
// Releases clash in their symbols and in the layout of their structs. So the object exports one
// symbol, QUICLAB_OQS_SYMBOL, and liboqs's own structs pass through it as opaque handles.
//
// Functions that return a bool return true on success. Buffers have the sizes that `find` gave.

#ifndef QUICLAB_OQS_H_
#define QUICLAB_OQS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct quiclab_oqs_kem {
  const void* handle;
  size_t public_key_bytes;
  size_t private_key_bytes;
  size_t ciphertext_bytes;
  size_t secret_bytes;
};

struct quiclab_oqs_sig {
  const void* handle;
  size_t public_key_bytes;
  size_t private_key_bytes;
  size_t max_signature_bytes;
};

struct quiclab_oqs {
  const char* version;

  // These fail if the release lacks `name`. A handle lasts as long as the process.
  bool (*kem_find)(struct quiclab_oqs_kem* out, const char* name);
  bool (*sig_find)(struct quiclab_oqs_sig* out, const char* name);

  bool (*kem_generate)(const void* handle, uint8_t* public_key, uint8_t* private_key);
  bool (*kem_encapsulate)(const void* handle, uint8_t* ciphertext, uint8_t* secret,
                          const uint8_t* public_key);
  bool (*kem_decapsulate)(const void* handle, uint8_t* secret, const uint8_t* ciphertext,
                          const uint8_t* private_key);

  bool (*sig_generate)(const void* handle, uint8_t* public_key, uint8_t* private_key);
  bool (*sig_sign)(const void* handle, uint8_t* signature, size_t* signature_bytes,
                   const uint8_t* message, size_t message_bytes, const uint8_t* private_key);
  bool (*sig_verify)(const void* handle, const uint8_t* signature, size_t signature_bytes,
                     const uint8_t* message, size_t message_bytes, const uint8_t* public_key);

  // For ML-DSA, the key pair of a seed of 32 bytes. No other thread may use the object meanwhile.
  bool (*sig_expand)(const void* handle, uint8_t* public_key, uint8_t* private_key,
                     const uint8_t* seed);
};

// The name of the object's `const struct quiclab_oqs`.
#define QUICLAB_OQS_SYMBOL "quiclab_oqs_v1"

#endif  // QUICLAB_OQS_H_
