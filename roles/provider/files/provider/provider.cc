// Binds entries of the catalogue, and tells OpenSSL and its TLS code about them.

#include "provider.h"

#include <dlfcn.h>
#include <openssl/err.h>
#include <openssl/objects.h>
#include <openssl/prov_ssl.h>
#include <openssl/provider.h>

#include <algorithm>
#include <cstring>
#include <string>

namespace quiclab {
namespace {

constexpr char kName[] = "quiclab";
constexpr char kOurs[] = "provider=quiclab";

// Returns the slot that has the code point now, or null.
template <typename Slots, typename Entry, size_t N, typename Find>
typename Slots::pointer Bind(Slots& slots, const Entry (&catalogue)[N], Find quiclab_oqs::* find,
                             uint16_t id, const char* path) {
  void* object = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  auto* library =
      static_cast<const quiclab_oqs*>(object ? dlsym(object, QUICLAB_OQS_SYMBOL) : nullptr);
  if (library == nullptr) {
    ERR_raise_data(ERR_LIB_PROV, ERR_R_INIT_FAIL, "cannot load liboqs: %s", dlerror());
    return nullptr;
  }
  const auto slot = std::find_if(slots.begin(), slots.end(), [&](const auto& each) {
    return each.entry == nullptr || each.entry->id == id;
  });
  for (const Entry& entry : catalogue) {
    if (slot != slots.end() && entry.id == id &&
        (library->*find)(&slot->algorithm, entry.oqs_name)) {
      slot->entry = &entry;
      slot->library = library;
      return &*slot;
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
  bool told = true;
  for (const Group& group : groups) {
    if (group.entry == nullptr || strcmp(capability, "TLS-GROUP") != 0) {
      continue;
    }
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
    told = told && tell(parameters, argument);
  }
  for (const Scheme& scheme : schemes) {
    if (scheme.entry == nullptr || strcmp(capability, "TLS-SIGALG") != 0) {
      continue;
    }
    int id = scheme.entry->id;
    const OSSL_PARAM parameters[] = {
        Text(OSSL_CAPABILITY_TLS_SIGALG_NAME,
             scheme.openssl_name ? scheme.openssl_name : scheme.entry->name),
        Text(OSSL_CAPABILITY_TLS_SIGALG_IANA_NAME, scheme.entry->name),
        Text(OSSL_CAPABILITY_TLS_SIGALG_OID, scheme.entry->oid),
        OSSL_PARAM_int(OSSL_CAPABILITY_TLS_SIGALG_CODE_POINT, &id),
        OSSL_PARAM_int(OSSL_CAPABILITY_TLS_SIGALG_SECURITY_BITS, &bits),
        OSSL_PARAM_int(OSSL_CAPABILITY_TLS_SIGALG_MIN_TLS, &tls),
        OSSL_PARAM_int(OSSL_CAPABILITY_TLS_SIGALG_MAX_TLS, &any),
        OSSL_PARAM_END};
    told = told && tell(parameters, argument);
  }
  return told;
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
  for (size_t slot = 0; slot < groups.size() && groups[slot].entry; slot++) {
    Offer(OSSL_OP_KEYMGMT, groups[slot].entry->name, kOurs, kGroupKeys[slot]);
    Offer(OSSL_OP_KEM, groups[slot].entry->name, kOurs, kKem);
  }
  // A decoder is looked up by the OID in the key.
  static std::string names_by_slot[schemes.size()];
  for (size_t slot = 0; slot < schemes.size() && schemes[slot].entry; slot++) {
    const SignatureEntry& entry = *schemes[slot].entry;
    const char* names = (names_by_slot[slot] = std::string(entry.name) + ":" + entry.oid).c_str();
    const SchemeFunctions& own = kSchemeFunctions[slot];
    Offer(OSSL_OP_KEYMGMT, names, kOurs, own.keys);
    Offer(OSSL_OP_SIGNATURE, names, kOurs, kSignature);
    if (schemes[slot].openssl_name == nullptr) {
      Offer(OSSL_OP_DECODER, names, "provider=quiclab,input=der,structure=SubjectPublicKeyInfo",
            own.public_decoder);
      Offer(OSSL_OP_DECODER, names, "provider=quiclab,input=der,structure=PrivateKeyInfo",
            own.private_decoder);
    }
  }
  *out = functions;
  *context = const_cast<OSSL_CORE_HANDLE*>(core);
  return 1;
}

// Whether OpenSSL takes an algorithm's code from this provider.
template <typename T>
bool IsOurs(const char* name, T* (*fetch)(OSSL_LIB_CTX*, const char*, const char*),
            OSSL_PROVIDER* (*provider_of)(const T*), void (*free)(T*)) {
  const std::unique_ptr<T, void (*)(T*)> code(fetch(nullptr, name, nullptr), free);
  const bool ours = code && strcmp(OSSL_PROVIDER_get0_name(provider_of(code.get())), kName) == 0;
  if (!ours) {
    ERR_raise_data(ERR_LIB_PROV, ERR_R_INIT_FAIL, "OpenSSL does not take %s from liboqs", name);
  }
  return ours;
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
  const Group* group = Bind(groups, kGroups, &quiclab_oqs::kem_find, id, library);
  return group ? group->library->version : nullptr;
}

const char* quiclab_provider_bind_signature(uint16_t id, const char* library) {
  Scheme* scheme = Bind(schemes, kSignatures, &quiclab_oqs::sig_find, id, library);
  if (scheme == nullptr) {
    return nullptr;
  }
  const SignatureEntry& entry = *scheme->entry;
  int nid = OBJ_txt2nid(entry.oid);
  if (nid == NID_undef) {
    nid = OBJ_create(entry.oid, entry.name, entry.name);
  } else if (strcmp(OBJ_nid2ln(nid), entry.name) != 0) {
    scheme->openssl_name = OBJ_nid2ln(nid);
  }
  return nid == NID_undef ? nullptr : scheme->library->version;
}

bool quiclab_provider_load() {
  const bool is_used = groups[0].entry || schemes[0].entry;
  bool ok = OSSL_PROVIDER_add_builtin(nullptr, kName, Initialize) &&
            OSSL_PROVIDER_load(nullptr, "default") && OSSL_PROVIDER_load(nullptr, kName) &&
            (!is_used || EVP_set_default_properties(nullptr, "?provider=quiclab"));
  for (const Group& group : groups) {
    ok = ok && (!group.entry ||
                IsOurs(group.entry->name, EVP_KEM_fetch, EVP_KEM_get0_provider, EVP_KEM_free));
  }
  for (const Scheme& scheme : schemes) {
    ok = ok && (!scheme.entry || IsOurs(scheme.entry->name, EVP_SIGNATURE_fetch,
                                        EVP_SIGNATURE_get0_provider, EVP_SIGNATURE_free));
  }
  return ok;
}
