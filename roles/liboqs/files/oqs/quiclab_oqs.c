#include "quiclab_oqs.h"

#include <oqs/oqs.h>
#include <string.h>

enum { kSeedBytes = 32 };

// liboqs detects the CPU's features here. Left to first use, that would race and be timed.
__attribute__((constructor)) static void initialize(void) { OQS_init(); }

static bool kem_find(struct quiclab_oqs_kem* out, const char* name) {
  const OQS_KEM* kem = OQS_KEM_new(name);
  if (kem == NULL) {
    return false;
  }
  *out = (struct quiclab_oqs_kem){
      .handle = kem,
      .public_key_bytes = kem->length_public_key,
      .private_key_bytes = kem->length_secret_key,
      .ciphertext_bytes = kem->length_ciphertext,
      .secret_bytes = kem->length_shared_secret,
  };
  return true;
}

static bool sig_find(struct quiclab_oqs_sig* out, const char* name) {
  const OQS_SIG* sig = OQS_SIG_new(name);
  if (sig == NULL) {
    return false;
  }
  *out = (struct quiclab_oqs_sig){
      .handle = sig,
      .public_key_bytes = sig->length_public_key,
      .private_key_bytes = sig->length_secret_key,
      .max_signature_bytes = sig->length_signature,
  };
  return true;
}

static bool kem_generate(const void* handle, uint8_t* public_key, uint8_t* private_key) {
  return OQS_KEM_keypair(handle, public_key, private_key) == OQS_SUCCESS;
}

static bool kem_encapsulate(const void* handle, uint8_t* ciphertext, uint8_t* secret,
                            const uint8_t* public_key) {
  return OQS_KEM_encaps(handle, ciphertext, secret, public_key) == OQS_SUCCESS;
}

static bool kem_decapsulate(const void* handle, uint8_t* secret, const uint8_t* ciphertext,
                            const uint8_t* private_key) {
  return OQS_KEM_decaps(handle, secret, ciphertext, private_key) == OQS_SUCCESS;
}

static bool sig_generate(const void* handle, uint8_t* public_key, uint8_t* private_key) {
  return OQS_SIG_keypair(handle, public_key, private_key) == OQS_SUCCESS;
}

static bool sig_sign(const void* handle, uint8_t* signature, size_t* signature_bytes,
                     const uint8_t* message, size_t message_bytes, const uint8_t* private_key) {
  return OQS_SIG_sign(handle, signature, signature_bytes, message, message_bytes, private_key) ==
         OQS_SUCCESS;
}

static bool sig_verify(const void* handle, const uint8_t* signature, size_t signature_bytes,
                       const uint8_t* message, size_t message_bytes, const uint8_t* public_key) {
  return OQS_SIG_verify(handle, message, message_bytes, signature, signature_bytes, public_key) ==
         OQS_SUCCESS;
}

static const uint8_t* unused_seed;

static void give_seed(uint8_t* out, size_t size) {
  if (size == kSeedBytes && unused_seed != NULL) {
    memcpy(out, unused_seed, size);
    unused_seed = NULL;
  }
}

// liboqs takes no seed. Key generation draws one, and nothing else, from the source of randomness.
static bool sig_expand(const void* handle, uint8_t* public_key, uint8_t* private_key,
                       const uint8_t* seed) {
  unused_seed = seed;
  OQS_randombytes_custom_algorithm(give_seed);
  const bool generated = sig_generate(handle, public_key, private_key);
  return OQS_randombytes_switch_algorithm(OQS_RAND_alg_system) == OQS_SUCCESS && generated &&
         unused_seed == NULL;
}

const struct quiclab_oqs quiclab_oqs_v1 = {
    .version = OQS_VERSION_TEXT,
    .kem_find = kem_find,
    .sig_find = sig_find,
    .kem_generate = kem_generate,
    .kem_encapsulate = kem_encapsulate,
    .kem_decapsulate = kem_decapsulate,
    .sig_generate = sig_generate,
    .sig_sign = sig_sign,
    .sig_verify = sig_verify,
    .sig_expand = sig_expand,
};
