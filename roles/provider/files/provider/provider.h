// An OpenSSL provider for the liboqs algorithms of the catalogue. It is linked into the endpoint.
//
// OpenSSL does not tell a provider's functions which algorithm they are called for. A trial has one
// group and one signature algorithm, so the provider serves the one of each that was bound.

#ifndef PROVIDER_PROVIDER_H_
#define PROVIDER_PROVIDER_H_

#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/params.h>

#include <memory>
#include <vector>

#include "catalogue.h"
#include "quiclab_oqs.h"

extern "C" {
// Each makes the libquiclab_oqs.so at `library` provide a code point, and returns its version. On
// failure it returns null, with the cause on the error queue. Call them before the next.
const char* quiclab_provider_bind_group(uint16_t id, const char* library);
const char* quiclab_provider_bind_signature(uint16_t id, const char* library);
// Loads this provider and OpenSSL's default one.
bool quiclab_provider_load();
}

namespace quiclab {

template <typename Entry, typename Algorithm>
struct Binding {
  const Entry* entry;
  const quiclab_oqs* library;
  Algorithm algorithm;
};

inline Binding<GroupEntry, quiclab_oqs_kem> group;
inline Binding<SignatureEntry, quiclab_oqs_sig> scheme;

inline OSSL_FUNC_BIO_read_ex_fn* read_input;

extern const OSSL_DISPATCH kGroupKeys[], kKem[];
extern const OSSL_DISPATCH kSignatureKeys[], kSignature[], kPublicDecoder[], kPrivateDecoder[];

// No security level is to refuse what a trial asks for.
constexpr int kSecurityBits = 256;

template <typename T, void (*Free)(T*)>
struct Deleter {
  void operator()(T* object) const { Free(object); }
};
template <typename T, void (*Free)(T*)>
using Owned = std::unique_ptr<T, Deleter<T, Free>>;
using Pkey = Owned<EVP_PKEY, EVP_PKEY_free>;
using PkeyContext = Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free>;
using Bytes = std::vector<uint8_t>;

template <typename Function>
OSSL_DISPATCH Dispatch(int id, Function* function) {
  return {id, reinterpret_cast<void (*)()>(function)};
}

// Sets a parameter if the caller asks for it.
inline bool Answer(OSSL_PARAM* parameters, const char* name, size_t value) {
  OSSL_PARAM* asked = OSSL_PARAM_locate(parameters, name);
  return asked == nullptr || OSSL_PARAM_set_size_t(asked, value);
}

// Returns a public key of the default provider.
Pkey ParsePoint(const char* curve, const uint8_t* point, size_t size);

}  // namespace quiclab

#endif  // PROVIDER_PROVIDER_H_
