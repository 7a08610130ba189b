// Prints how many RSA-PSS signatures a second the libcrypto that it is linked with makes with a
// key.

#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <stdio.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

int main(void) {
  EVP_PKEY* key = PEM_read_PrivateKey(stdin, NULL, NULL, NULL);
  EVP_PKEY_CTX* context = key ? EVP_PKEY_CTX_new(key, NULL) : NULL;
  if (!context || EVP_PKEY_sign_init(context) != 1 ||
      EVP_PKEY_CTX_set_rsa_padding(context, RSA_PKCS1_PSS_PADDING) != 1 ||
      EVP_PKEY_CTX_set_signature_md(context, EVP_sha256()) != 1) {
    return 1;
  }
  unsigned char digest[32] = {0}, signature[1024];
  double began = now();
  long count = 0;
  for (; now() - began < 1; count++) {
    size_t length = sizeof signature;
    if (EVP_PKEY_sign(context, signature, &length, digest, sizeof digest) != 1) {
      return 1;
    }
  }
  printf("%f\n", count / (now() - began));
  return 0;
}
