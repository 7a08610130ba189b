// A throwaway CA and a server certificate, both with one signature algorithm.

#ifndef CERTGEN_CHAIN_H_
#define CERTGEN_CHAIN_H_

#include <openssl/evp.h>
#include <openssl/x509.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

struct Chain {
  bssl::UniquePtr<X509> ca;
  // The issuer of the leaf comes first.
  std::vector<bssl::UniquePtr<X509>> intermediates;
  bssl::UniquePtr<X509> leaf;
  bssl::UniquePtr<EVP_PKEY> leaf_key;
};

// Throws `failure` unless `ok`, with the causes on BoringSSL's error queue.
void Require(bool ok, const std::string& failure);

// Returns a chain that a TLS client accepts for `server_name`, or throws. `length` counts the
// leaf and the intermediates.
Chain MakeChain(uint16_t signature_id, std::optional<int> key_bits, const std::string& server_name,
                int length);

// The size of the raw public key. For RSA it is the modulus alone, as in the papers.
size_t PublicKeyBytes(const X509* certificate);

#endif  // CERTGEN_CHAIN_H_
