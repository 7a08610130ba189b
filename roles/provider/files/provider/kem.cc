// The bound group as a KEM. A hybrid's shares and secrets are those of ECDH and then of liboqs.

#include "provider.h"

namespace quiclab {
namespace {

struct Curve {
  uint16_t id;
  const char* name;
  size_t share_bytes;
  size_t secret_bytes;
};

// The one hybrid with X25519 is OpenSSL's own.
constexpr Curve kCurves[] = {
    {0, nullptr, 0, 0}, {0x17, "P-256", 65, 32}, {0x18, "P-384", 97, 48}, {0x19, "P-521", 133, 66}};

const Curve* Classical() {
  for (const Curve& curve : kCurves) {
    if (curve.id == group.entry->classical_id) {
      return &curve;
    }
  }
  return nullptr;
}

struct Key {
  Bytes share;
  // These two are empty in a peer's key.
  Bytes secret;
  Pkey classical;
};

// Makes a key, and writes its share.
Pkey GenerateClassical(uint8_t* share) {
  Pkey key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", Classical()->name));
  const bool ok = key && EVP_PKEY_get_octet_string_param(key.get(), OSSL_PKEY_PARAM_PUB_KEY, share,
                                                         Classical()->share_bytes, nullptr);
  return ok ? std::move(key) : nullptr;
}

bool Agree(const Pkey& own, const uint8_t* share, uint8_t* secret) {
  const Pkey peer = ParsePoint(Classical()->name, share, Classical()->share_bytes);
  if (!own || !peer) {
    return false;
  }
  const PkeyContext context(EVP_PKEY_CTX_new_from_pkey(nullptr, own.get(), nullptr));
  size_t size = Classical()->secret_bytes;
  return context && EVP_PKEY_derive_init(context.get()) == 1 &&
         EVP_PKEY_derive_set_peer(context.get(), peer.get()) == 1 &&
         EVP_PKEY_derive(context.get(), secret, &size) == 1;
}

void* NewKey(void*) { return new Key; }

void FreeKey(Key* key) { delete key; }

int Has(const Key* key, int selection) {
  return key && (!(selection & OSSL_KEYMGMT_SELECT_PUBLIC_KEY) || !key->share.empty()) &&
         (!(selection & OSSL_KEYMGMT_SELECT_PRIVATE_KEY) || !key->secret.empty());
}

void* BeginGeneration(void*, int selection, const OSSL_PARAM*) {
  return Classical() ? new int(selection) : nullptr;
}

void EndGeneration(int* selection) { delete selection; }

// libssl names the group, which is known already.
int IgnoreGroup(void*, const OSSL_PARAM*) { return 1; }

const OSSL_PARAM* GenerationParameters(void*, void*) {
  static const OSSL_PARAM list[] = {OSSL_PARAM_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME, nullptr, 0),
                                    OSSL_PARAM_END};
  return list;
}

// For a peer's key, libssl asks for an empty one and then sets its share.
void* Generate(const int* selection, OSSL_CALLBACK*, void*) {
  auto key = std::make_unique<Key>();
  if (*selection & OSSL_KEYMGMT_SELECT_KEYPAIR) {
    const size_t offset = Classical()->share_bytes;
    key->share.resize(offset + group.algorithm.public_key_bytes);
    key->secret.resize(group.algorithm.private_key_bytes);
    if ((offset && !(key->classical = GenerateClassical(key->share.data()))) ||
        !group.library->kem_generate(group.algorithm.handle, key->share.data() + offset,
                                     key->secret.data())) {
      return nullptr;
    }
  }
  return key.release();
}

const OSSL_PARAM* KeyParameters(void*) {
  static const OSSL_PARAM list[] = {
      OSSL_PARAM_int(OSSL_PKEY_PARAM_BITS, nullptr),
      OSSL_PARAM_int(OSSL_PKEY_PARAM_SECURITY_BITS, nullptr),
      OSSL_PARAM_octet_string(OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY, nullptr, 0), OSSL_PARAM_END};
  return list;
}

int GetParameters(const Key* key, OSSL_PARAM* parameters) {
  OSSL_PARAM* share = OSSL_PARAM_locate(parameters, OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY);
  return Answer(parameters, OSSL_PKEY_PARAM_BITS, group.algorithm.public_key_bytes * 8) &&
         Answer(parameters, OSSL_PKEY_PARAM_SECURITY_BITS, kSecurityBits) &&
         (!share || OSSL_PARAM_set_octet_string(share, key->share.data(), key->share.size()));
}

int SetParameters(Key* key, const OSSL_PARAM* parameters) {
  const OSSL_PARAM* share = OSSL_PARAM_locate_const(parameters, OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY);
  if (share == nullptr) {
    return 1;
  }
  if (share->data_size != Classical()->share_bytes + group.algorithm.public_key_bytes) {
    return 0;
  }
  const auto* bytes = static_cast<const uint8_t*>(share->data);
  key->share.assign(bytes, bytes + share->data_size);
  return 1;
}

struct Operation {
  const Key* key = nullptr;
};

void* NewOperation(void*) { return new Operation; }

void FreeOperation(Operation* operation) { delete operation; }

int Begin(Operation* operation, const Key* key, const OSSL_PARAM*) {
  operation->key = key;
  return !key->share.empty();
}

size_t CiphertextBytes() { return Classical()->share_bytes + group.algorithm.ciphertext_bytes; }

size_t SecretBytes() { return Classical()->secret_bytes + group.algorithm.secret_bytes; }

// Without buffers, these two only give the sizes that those need.
int Encapsulate(const Operation* operation, uint8_t* ciphertext, size_t* ciphertext_bytes,
                uint8_t* secret, size_t* secret_bytes) {
  *ciphertext_bytes = CiphertextBytes();
  *secret_bytes = SecretBytes();
  if (ciphertext == nullptr) {
    return 1;
  }
  const Curve& curve = *Classical();
  const uint8_t* share = operation->key->share.data();
  return (!curve.id || Agree(GenerateClassical(ciphertext), share, secret)) &&
         group.library->kem_encapsulate(group.algorithm.handle, ciphertext + curve.share_bytes,
                                        secret + curve.secret_bytes, share + curve.share_bytes);
}

int Decapsulate(const Operation* operation, uint8_t* secret, size_t* secret_bytes,
                const uint8_t* ciphertext, size_t ciphertext_bytes) {
  *secret_bytes = SecretBytes();
  if (secret == nullptr) {
    return 1;
  }
  const Curve& curve = *Classical();
  const Key& key = *operation->key;
  return ciphertext_bytes == CiphertextBytes() && !key.secret.empty() &&
         (!curve.id || Agree(key.classical, ciphertext, secret)) &&
         group.library->kem_decapsulate(group.algorithm.handle, secret + curve.secret_bytes,
                                        ciphertext + curve.share_bytes, key.secret.data());
}

}  // namespace

const OSSL_DISPATCH kGroupKeys[] = {
    Dispatch(OSSL_FUNC_KEYMGMT_NEW, NewKey),
    Dispatch(OSSL_FUNC_KEYMGMT_FREE, FreeKey),
    Dispatch(OSSL_FUNC_KEYMGMT_HAS, Has),
    Dispatch(OSSL_FUNC_KEYMGMT_GEN_INIT, BeginGeneration),
    Dispatch(OSSL_FUNC_KEYMGMT_GEN_SET_PARAMS, IgnoreGroup),
    Dispatch(OSSL_FUNC_KEYMGMT_GEN_SETTABLE_PARAMS, GenerationParameters),
    Dispatch(OSSL_FUNC_KEYMGMT_GEN, Generate),
    Dispatch(OSSL_FUNC_KEYMGMT_GEN_CLEANUP, EndGeneration),
    Dispatch(OSSL_FUNC_KEYMGMT_GET_PARAMS, GetParameters),
    Dispatch(OSSL_FUNC_KEYMGMT_GETTABLE_PARAMS, KeyParameters),
    Dispatch(OSSL_FUNC_KEYMGMT_SET_PARAMS, SetParameters),
    Dispatch(OSSL_FUNC_KEYMGMT_SETTABLE_PARAMS, KeyParameters),
    OSSL_DISPATCH_END};

const OSSL_DISPATCH kKem[] = {Dispatch(OSSL_FUNC_KEM_NEWCTX, NewOperation),
                              Dispatch(OSSL_FUNC_KEM_FREECTX, FreeOperation),
                              Dispatch(OSSL_FUNC_KEM_ENCAPSULATE_INIT, Begin),
                              Dispatch(OSSL_FUNC_KEM_ENCAPSULATE, Encapsulate),
                              Dispatch(OSSL_FUNC_KEM_DECAPSULATE_INIT, Begin),
                              Dispatch(OSSL_FUNC_KEM_DECAPSULATE, Decapsulate),
                              OSSL_DISPATCH_END};

}  // namespace quiclab
