// An OpenSSL provider for the liboqs algorithms of the catalogue. It is linked into the endpoint.
//
// OpenSSL does not tell a provider's functions which algorithm they are called for. So each bound
// algorithm has a slot, and each slot its own instance of the functions that make a key.

#ifndef PROVIDER_PROVIDER_H_
#define PROVIDER_PROVIDER_H_

#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/params.h>

#include <array>
#include <memory>
#include <vector>

#include "catalogue.h"
#include "quiclab_oqs.h"

extern "C" {
// Each makes the libquiclab_oqs.so at `library` provide a code point, and returns its version. On
// failure it returns null, with the cause on the error queue. Call them before the next.
const char* quiclab_provider_bind_group(uint16_t id, const char* library);
const char* quiclab_provider_bind_signature(uint16_t id, const char* library);
// Loads this provider and OpenSSL's default one. Where both have an algorithm, this one is used.
bool quiclab_provider_load();
}

namespace quiclab {

template <typename Entry, typename Algorithm>
struct Binding {
  const Entry* entry;
  const quiclab_oqs* library;
  Algorithm algorithm;
};

using Group = Binding<GroupEntry, quiclab_oqs_kem>;
struct Scheme : Binding<SignatureEntry, quiclab_oqs_sig> {
  // Null unless OpenSSL has the algorithm too. It then decodes the keys, and this provider imports
  // them.
  const char* openssl_name;
};

// The negotiated one and the client's guess.
inline std::array<Group, 2> groups;
// Those of the leaf, the intermediates, the root and the client.
inline std::array<Scheme, 4> schemes;

inline OSSL_FUNC_BIO_read_ex_fn* read_input;

struct SchemeFunctions {
  const OSSL_DISPATCH *keys, *public_decoder, *private_decoder;
};

// By slot.
extern const OSSL_DISPATCH* const kGroupKeys[];
extern const SchemeFunctions kSchemeFunctions[];
extern const OSSL_DISPATCH kKem[], kSignature[];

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
