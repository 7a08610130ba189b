// Binds entries of the catalogue, and tells OpenSSL and its TLS code about them.

#include "provider.h"

#include <dlfcn.h>
#include <openssl/err.h>
#include <openssl/objects.h>
#include <openssl/prov_ssl.h>
#include <openssl/provider.h>

#include <cstring>
#include <string>

namespace quiclab {
namespace {

constexpr char kName[] = "quiclab";
constexpr char kOurs[] = "provider=quiclab";

template <typename Entry, size_t N, typename Algorithm, typename Find>
const char* Bind(Binding<Entry, Algorithm>& binding, const Entry (&catalogue)[N],
                 Find quiclab_oqs::* find, uint16_t id, const char* path) {
  void* object = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  auto* library =
      static_cast<const quiclab_oqs*>(object ? dlsym(object, QUICLAB_OQS_SYMBOL) : nullptr);
  if (library == nullptr) {
    ERR_raise_data(ERR_LIB_PROV, ERR_R_INIT_FAIL, "cannot load liboqs: %s", dlerror());
    return nullptr;
  }
  for (const Entry& entry : catalogue) {
    if (entry.id == id && (library->*find)(&binding.algorithm, entry.oqs_name)) {
      binding.entry = &entry;
      binding.library = library;
      return library->version;
    }
  }
  ERR_raise_data(ERR_LIB_PROV, ERR_R_UNSUPPORTED, "liboqs %s has no 0x%04x", library->version, id);
  return nullptr;
}

OSSL_PARAM Text(const char* key, const char* value) {
  return OSSL_PARAM_construct_utf8_string(key, const_cast<char*>(value), 0);
}

int GetCapabilities(void*, const char* capability, OSSL_CALLBACK* tell, void* argument) {
  int bits = kSecurityBits, yes = 1, tls = TLS1_3_VERSION, any = 0, never = -1;
  if (group.entry && strcmp(capability, "TLS-GROUP") == 0) {
    int id = group.entry->id;
    const OSSL_PARAM parameters[] = {
        Text(OSSL_CAPABILITY_TLS_GROUP_NAME, group.entry->name),
        Text(OSSL_CAPABILITY_TLS_GROUP_NAME_INTERNAL, group.entry->name),
        Text(OSSL_CAPABILITY_TLS_GROUP_ALG, group.entry->name),
        OSSL_PARAM_int(OSSL_CAPABILITY_TLS_GROUP_ID, &id),
        OSSL_PARAM_int(OSSL_CAPABILITY_TLS_GROUP_SECURITY_BITS, &bits),
        OSSL_PARAM_int(OSSL_CAPABILITY_TLS_GROUP_IS_KEM, &yes),
        OSSL_PARAM_int(OSSL_CAPABILITY_TLS_GROUP_MIN_TLS, &tls),
        OSSL_PARAM_int(OSSL_CAPABILITY_TLS_GROUP_MAX_TLS, &any),
        OSSL_PARAM_int(OSSL_CAPABILITY_TLS_GROUP_MIN_DTLS, &never),
        OSSL_PARAM_int(OSSL_CAPABILITY_TLS_GROUP_MAX_DTLS, &never),
        OSSL_PARAM_END};
    return tell(parameters, argument);
  }
  if (scheme.entry && strcmp(capability, "TLS-SIGALG") == 0) {
    int id = scheme.entry->id;
    const OSSL_PARAM parameters[] = {
        Text(OSSL_CAPABILITY_TLS_SIGALG_NAME, scheme.entry->name),
        Text(OSSL_CAPABILITY_TLS_SIGALG_IANA_NAME, scheme.entry->name),
        Text(OSSL_CAPABILITY_TLS_SIGALG_OID, scheme.entry->oid),
        OSSL_PARAM_int(OSSL_CAPABILITY_TLS_SIGALG_CODE_POINT, &id),
        OSSL_PARAM_int(OSSL_CAPABILITY_TLS_SIGALG_SECURITY_BITS, &bits),
        OSSL_PARAM_int(OSSL_CAPABILITY_TLS_SIGALG_MIN_TLS, &tls),
        OSSL_PARAM_int(OSSL_CAPABILITY_TLS_SIGALG_MAX_TLS, &any),
        OSSL_PARAM_END};
    return tell(parameters, argument);
  }
  return 1;
}

// By operation, each with its end.
std::vector<OSSL_ALGORITHM> algorithms[OSSL_OP__HIGHEST + 1];

void Offer(int operation, const char* names, const char* properties, const OSSL_DISPATCH* code) {
  auto& list = algorithms[operation];
  list.resize(std::max<size_t>(list.size(), 1));
  list.insert(list.begin(), {names, properties, code, nullptr});
}

const OSSL_ALGORITHM* Query(void*, int operation, int* no_cache) {
  *no_cache = 0;
  const bool known = operation <= OSSL_OP__HIGHEST && !algorithms[operation].empty();
  return known ? algorithms[operation].data() : nullptr;
}

int Initialize(const OSSL_CORE_HANDLE* core, const OSSL_DISPATCH* in, const OSSL_DISPATCH** out,
               void** context) {
  static const OSSL_DISPATCH functions[] = {
      Dispatch(OSSL_FUNC_PROVIDER_QUERY_OPERATION, Query),
      Dispatch(OSSL_FUNC_PROVIDER_GET_CAPABILITIES, GetCapabilities), OSSL_DISPATCH_END};
  for (; in->function_id != 0; in++) {
    if (in->function_id == OSSL_FUNC_BIO_READ_EX) {
      read_input = OSSL_FUNC_BIO_read_ex(in);
    }
  }
  if (group.entry) {
    Offer(OSSL_OP_KEYMGMT, group.entry->name, kOurs, kGroupKeys);
    Offer(OSSL_OP_KEM, group.entry->name, kOurs, kKem);
  }
  if (scheme.entry) {
    // A decoder is looked up by the OID in the key.
    static const std::string names = std::string(scheme.entry->name) + ":" + scheme.entry->oid;
    Offer(OSSL_OP_KEYMGMT, names.c_str(), kOurs, kSignatureKeys);
    Offer(OSSL_OP_SIGNATURE, names.c_str(), kOurs, kSignature);
    Offer(OSSL_OP_DECODER, names.c_str(),
          "provider=quiclab,input=der,structure=SubjectPublicKeyInfo", kPublicDecoder);
    Offer(OSSL_OP_DECODER, names.c_str(), "provider=quiclab,input=der,structure=PrivateKeyInfo",
          kPrivateDecoder);
  }
  *out = functions;
  *context = const_cast<OSSL_CORE_HANDLE*>(core);
  return 1;
}

}  // namespace

Pkey ParsePoint(const char* curve, const uint8_t* point, size_t size) {
  OSSL_PARAM parameters[] = {
      OSSL_PARAM_octet_string(OSSL_PKEY_PARAM_PUB_KEY, const_cast<uint8_t*>(point), size),
      Text(OSSL_PKEY_PARAM_GROUP_NAME, curve), OSSL_PARAM_END};
  const PkeyContext context(EVP_PKEY_CTX_new_from_name(nullptr, "EC", nullptr));
  EVP_PKEY* key = nullptr;
  if (context && EVP_PKEY_fromdata_init(context.get()) == 1) {
    EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_PUBLIC_KEY, parameters);
  }
  return Pkey(key);
}

}  // namespace quiclab

using namespace quiclab;

const char* quiclab_provider_bind_group(uint16_t id, const char* library) {
  return Bind(group, kGroups, &quiclab_oqs::kem_find, id, library);
}

const char* quiclab_provider_bind_signature(uint16_t id, const char* library) {
  const char* version = Bind(scheme, kSignatures, &quiclab_oqs::sig_find, id, library);
  const bool named =
      version && OBJ_create(scheme.entry->oid, scheme.entry->name, scheme.entry->name) != NID_undef;
  return named ? version : nullptr;
}

bool quiclab_provider_load() {
  return OSSL_PROVIDER_add_builtin(nullptr, kName, Initialize) &&
         OSSL_PROVIDER_load(nullptr, "default") && OSSL_PROVIDER_load(nullptr, kName);
}
