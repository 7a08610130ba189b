// OpenSSL's SLH-DSA behind the interface of libquiclab_oqs.so, for TLS libraries that lack it.

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "quiclab_oqs.h"

struct parameters {
  const char* name;
  struct quiclab_oqs_sig sizes;
};

__attribute__((constructor)) static void initialize(void) {
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, NULL);
}

static bool kem_find(struct quiclab_oqs_kem* out, const char* name) {
  (void)out, (void)name;
  return false;
}

static bool sig_find(struct quiclab_oqs_sig* out, const char* name) {
  // As in SLH-DSA-SHA2-128s. A public key is two values of that many bits, and a private one four.
  const char* level = strrchr(name, '-');
  const size_t value_bytes = level ? strtoul(level + 1, NULL, 10) / 8 : 0;
  static const uint8_t zeros[64];
  if (2 * value_bytes > sizeof(zeros)) {
    return false;
  }
  EVP_PKEY* key = EVP_PKEY_new_raw_public_key_ex(NULL, name, NULL, zeros, 2 * value_bytes);
  struct parameters* set = key ? malloc(sizeof(*set)) : NULL;
  if (set != NULL) {
    *out = (struct quiclab_oqs_sig){
        .handle = set,
        .public_key_bytes = 2 * value_bytes,
        .private_key_bytes = 4 * value_bytes,
        .max_signature_bytes = EVP_PKEY_get_size(key),
    };
    *set = (struct parameters){name, *out};
  }
  EVP_PKEY_free(key);
  return set != NULL;
}

static bool sig_generate(const void* handle, uint8_t* public_key, uint8_t* private_key) {
  const struct parameters* set = handle;
  size_t public_bytes = set->sizes.public_key_bytes, private_bytes = set->sizes.private_key_bytes;
  EVP_PKEY_CTX* context = EVP_PKEY_CTX_new_from_name(NULL, set->name, NULL);
  EVP_PKEY* key = NULL;
  const bool ok = context && EVP_PKEY_keygen_init(context) == 1 &&
                  EVP_PKEY_generate(context, &key) == 1 &&
                  EVP_PKEY_get_raw_public_key(key, public_key, &public_bytes) == 1 &&
                  EVP_PKEY_get_raw_private_key(key, private_key, &private_bytes) == 1;
  EVP_PKEY_free(key);
  EVP_PKEY_CTX_free(context);
  return ok;
}

static bool sig_sign(const void* handle, uint8_t* signature, size_t* signature_bytes,
                     const uint8_t* message, size_t message_bytes, const uint8_t* private_key) {
  const struct parameters* set = handle;
  EVP_PKEY* key = EVP_PKEY_new_raw_private_key_ex(NULL, set->name, NULL, private_key,
                                                  set->sizes.private_key_bytes);
  EVP_MD_CTX* context = EVP_MD_CTX_new();
  *signature_bytes = set->sizes.max_signature_bytes;
  const bool ok = key && context &&
                  EVP_DigestSignInit_ex(context, NULL, NULL, NULL, NULL, key, NULL) == 1 &&
                  EVP_DigestSign(context, signature, signature_bytes, message, message_bytes) == 1;
  EVP_MD_CTX_free(context);
  EVP_PKEY_free(key);
  return ok;
}

static bool sig_verify(const void* handle, const uint8_t* signature, size_t signature_bytes,
                       const uint8_t* message, size_t message_bytes, const uint8_t* public_key) {
  const struct parameters* set = handle;
  EVP_PKEY* key = EVP_PKEY_new_raw_public_key_ex(NULL, set->name, NULL, public_key,
                                                 set->sizes.public_key_bytes);
  EVP_MD_CTX* context = EVP_MD_CTX_new();
  const bool ok =
      key && context && EVP_DigestVerifyInit_ex(context, NULL, NULL, NULL, NULL, key, NULL) == 1 &&
      EVP_DigestVerify(context, signature, signature_bytes, message, message_bytes) == 1;
  EVP_MD_CTX_free(context);
  EVP_PKEY_free(key);
  return ok;
}

const struct quiclab_oqs quiclab_oqs_v1 = {
    .version = "openssl",
    .kem_find = kem_find,
    .sig_find = sig_find,
    .sig_generate = sig_generate,
    .sig_sign = sig_sign,
    .sig_verify = sig_verify,
};
