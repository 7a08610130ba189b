// The bound groups as KEMs. A hybrid's shares and secrets are those of ECDH and of liboqs, joined.

#include "provider.h"

namespace quiclab {
namespace {

struct Curve {
  uint16_t id;
  const char* name;
  size_t share_bytes;
  size_t secret_bytes;
};

constexpr uint16_t kX25519 = 0x1d;
constexpr Curve kCurves[] = {{0, nullptr, 0, 0},
                             {0x17, "P-256", 65, 32},
                             {0x18, "P-384", 97, 48},
                             {0x19, "P-521", 133, 66},
                             {kX25519, "X25519", 32, 32}};

const Curve* CurveOf(const Group& group) {
  for (const Curve& curve : kCurves) {
    if (curve.id == group.entry->classical_id) {
      return &curve;
    }
  }
  return nullptr;
}

// Where the two halves of a share or a secret begin, and where it ends.
struct Layout {
  size_t classical, pq, size;
};

struct Key {
  explicit Key(const Group& of) : group(of), curve(*CurveOf(of)) {}

  Layout Join(size_t classical, size_t pq) const {
    return group.entry->pq_first ? Layout{pq, 0, classical + pq}
                                 : Layout{0, classical, classical + pq};
  }
  Layout Share() const { return Join(curve.share_bytes, group.algorithm.public_key_bytes); }
  Layout Ciphertext() const { return Join(curve.share_bytes, group.algorithm.ciphertext_bytes); }
  Layout Secret() const { return Join(curve.secret_bytes, group.algorithm.secret_bytes); }

  const Group& group;
  const Curve& curve;
  Bytes share;
  // These two are empty in a peer's key.
  Bytes secret;
  Pkey classical;
};

// Makes a key, and writes its share.
Pkey GenerateClassical(const Curve& curve, uint8_t* share) {
  Pkey key(curve.id == kX25519 ? EVP_PKEY_Q_keygen(nullptr, nullptr, curve.name)
                               : EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", curve.name));
  const bool ok = key && EVP_PKEY_get_octet_string_param(key.get(), OSSL_PKEY_PARAM_PUB_KEY, share,
                                                         curve.share_bytes, nullptr);
  return ok ? std::move(key) : nullptr;
}

bool Agree(const Curve& curve, const Pkey& own, const uint8_t* share, uint8_t* secret) {
  const Pkey peer = curve.id == kX25519
                        ? Pkey(EVP_PKEY_new_raw_public_key_ex(nullptr, curve.name, nullptr, share,
                                                              curve.share_bytes))
                        : ParsePoint(curve.name, share, curve.share_bytes);
  if (!own || !peer) {
    return false;
  }
  const PkeyContext context(EVP_PKEY_CTX_new_from_pkey(nullptr, own.get(), nullptr));
  size_t size = curve.secret_bytes;
  return context && EVP_PKEY_derive_init(context.get()) == 1 &&
         EVP_PKEY_derive_set_peer(context.get(), peer.get()) == 1 &&
         EVP_PKEY_derive(context.get(), secret, &size) == 1;
}

template <size_t Slot>
void* NewKey(void*) {
  return CurveOf(groups[Slot]) ? new Key(groups[Slot]) : nullptr;
}

void FreeKey(Key* key) { delete key; }

int Has(const Key* key, int selection) {
  return key && (!(selection & OSSL_KEYMGMT_SELECT_PUBLIC_KEY) || !key->share.empty()) &&
         (!(selection & OSSL_KEYMGMT_SELECT_PRIVATE_KEY) || !key->secret.empty());
}

struct Generation {
  const Group& group;
  int selection;
};

template <size_t Slot>
void* BeginGeneration(void*, int selection, const OSSL_PARAM*) {
  return CurveOf(groups[Slot]) ? new Generation{groups[Slot], selection} : nullptr;
}

void EndGeneration(Generation* generation) { delete generation; }

// libssl names the group, which is known already.
int IgnoreGroup(void*, const OSSL_PARAM*) { return 1; }

const OSSL_PARAM* GenerationParameters(void*, void*) {
  static const OSSL_PARAM list[] = {OSSL_PARAM_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME, nullptr, 0),
                                    OSSL_PARAM_END};
  return list;
}

// For a peer's key, libssl asks for an empty one and then sets its share.
void* Generate(const Generation* generation, OSSL_CALLBACK*, void*) {
  const Group& group = generation->group;
  auto key = std::make_unique<Key>(group);
  if (generation->selection & OSSL_KEYMGMT_SELECT_KEYPAIR) {
    const Layout at = key->Share();
    key->share.resize(at.size);
    key->secret.resize(group.algorithm.private_key_bytes);
    uint8_t* share = key->share.data();
    if ((key->curve.id &&
         !(key->classical = GenerateClassical(key->curve, share + at.classical))) ||
        !group.library->kem_generate(group.algorithm.handle, share + at.pq, key->secret.data())) {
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
  return Answer(parameters, OSSL_PKEY_PARAM_BITS, key->group.algorithm.public_key_bytes * 8) &&
         Answer(parameters, OSSL_PKEY_PARAM_SECURITY_BITS, kSecurityBits) &&
         (!share || OSSL_PARAM_set_octet_string(share, key->share.data(), key->share.size()));
}

int SetParameters(Key* key, const OSSL_PARAM* parameters) {
  const OSSL_PARAM* share = OSSL_PARAM_locate_const(parameters, OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY);
  if (share == nullptr) {
    return 1;
  }
  if (share->data_size != key->Share().size) {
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

// Without buffers, these two only give the sizes that those need.
int Encapsulate(const Operation* operation, uint8_t* ciphertext, size_t* ciphertext_bytes,
                uint8_t* secret, size_t* secret_bytes) {
  const Key& key = *operation->key;
  const Layout in_share = key.Share(), in_ciphertext = key.Ciphertext(), in_secret = key.Secret();
  *ciphertext_bytes = in_ciphertext.size;
  *secret_bytes = in_secret.size;
  if (ciphertext == nullptr) {
    return 1;
  }
  const uint8_t* share = key.share.data();
  return (!key.curve.id ||
          Agree(key.curve, GenerateClassical(key.curve, ciphertext + in_ciphertext.classical),
                share + in_share.classical, secret + in_secret.classical)) &&
         key.group.library->kem_encapsulate(key.group.algorithm.handle,
                                            ciphertext + in_ciphertext.pq, secret + in_secret.pq,
                                            share + in_share.pq);
}

int Decapsulate(const Operation* operation, uint8_t* secret, size_t* secret_bytes,
                const uint8_t* ciphertext, size_t ciphertext_bytes) {
  const Key& key = *operation->key;
  const Layout in_ciphertext = key.Ciphertext(), in_secret = key.Secret();
  *secret_bytes = in_secret.size;
  if (secret == nullptr) {
    return 1;
  }
  return ciphertext_bytes == in_ciphertext.size && !key.secret.empty() &&
         (!key.curve.id || Agree(key.curve, key.classical, ciphertext + in_ciphertext.classical,
                                 secret + in_secret.classical)) &&
         key.group.library->kem_decapsulate(key.group.algorithm.handle, secret + in_secret.pq,
                                            ciphertext + in_ciphertext.pq, key.secret.data());
}

template <size_t Slot>
const OSSL_DISPATCH* Keys() {
  static const OSSL_DISPATCH functions[] = {
      Dispatch(OSSL_FUNC_KEYMGMT_NEW, NewKey<Slot>),
      Dispatch(OSSL_FUNC_KEYMGMT_FREE, FreeKey),
      Dispatch(OSSL_FUNC_KEYMGMT_HAS, Has),
      Dispatch(OSSL_FUNC_KEYMGMT_GEN_INIT, BeginGeneration<Slot>),
      Dispatch(OSSL_FUNC_KEYMGMT_GEN_SET_PARAMS, IgnoreGroup),
      Dispatch(OSSL_FUNC_KEYMGMT_GEN_SETTABLE_PARAMS, GenerationParameters),
      Dispatch(OSSL_FUNC_KEYMGMT_GEN, Generate),
      Dispatch(OSSL_FUNC_KEYMGMT_GEN_CLEANUP, EndGeneration),
      Dispatch(OSSL_FUNC_KEYMGMT_GET_PARAMS, GetParameters),
      Dispatch(OSSL_FUNC_KEYMGMT_GETTABLE_PARAMS, KeyParameters),
      Dispatch(OSSL_FUNC_KEYMGMT_SET_PARAMS, SetParameters),
      Dispatch(OSSL_FUNC_KEYMGMT_SETTABLE_PARAMS, KeyParameters),
      OSSL_DISPATCH_END};
  return functions;
}

}  // namespace

const OSSL_DISPATCH* const kGroupKeys[groups.size()] = {Keys<0>(), Keys<1>()};

const OSSL_DISPATCH kKem[] = {Dispatch(OSSL_FUNC_KEM_NEWCTX, NewOperation),
                              Dispatch(OSSL_FUNC_KEM_FREECTX, FreeOperation),
                              Dispatch(OSSL_FUNC_KEM_ENCAPSULATE_INIT, Begin),
                              Dispatch(OSSL_FUNC_KEM_ENCAPSULATE, Encapsulate),
                              Dispatch(OSSL_FUNC_KEM_DECAPSULATE_INIT, Begin),
                              Dispatch(OSSL_FUNC_KEM_DECAPSULATE, Decapsulate),
                              OSSL_DISPATCH_END};

}  // namespace quiclab
