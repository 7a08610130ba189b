// The bound signature algorithms, and their keys as certgen writes them. The heads of
// patches/boringssl/liboqs-signatures.patch and hybrid-signatures.patch give the encodings.

#include <openssl/core_object.h>
#include <openssl/x509.h>

#include <optional>
#include <string_view>

#include "provider.h"

namespace quiclab {
namespace {

using View = std::basic_string_view<uint8_t>;
using DigestContext = Owned<EVP_MD_CTX, EVP_MD_CTX_free>;

constexpr size_t kLengthBytes = 4;

struct Key {
  explicit Key(const Scheme& of) : scheme(of) {}

  const Scheme& scheme;
  // Of both halves.
  Bytes public_key;
  // Of the liboqs half.
  Bytes private_key;
  Pkey classical;
};

// Null for RSA.
const char* Curve(const Scheme& scheme) {
  const int bits = scheme.entry->classical_bits;
  return bits == 256 ? "P-256" : bits == 384 ? "P-384" : bits == 521 ? "P-521" : nullptr;
}

const char* Digest(const Scheme& scheme) {
  const int bits = scheme.entry->classical_bits;
  return bits == 384 ? "SHA384" : bits == 521 ? "SHA512" : "SHA256";
}

// Removes the classical half, which is empty unless the algorithm is a hybrid.
std::optional<View> TakeClassical(const Scheme& scheme, View& both) {
  const size_t prefix = scheme.entry->classical_id ? kLengthBytes : 0;
  size_t length = 0;
  for (const uint8_t byte : both.substr(0, prefix)) {
    length = length << 8 | byte;
  }
  if (both.size() < prefix + length) {
    return std::nullopt;
  }
  const View half = both.substr(prefix, length);
  both.remove_prefix(prefix + length);
  return half;
}

std::unique_ptr<Key> ParsePublic(const Scheme& scheme, View both) {
  auto key = std::make_unique<Key>(scheme);
  key->public_key.assign(both.begin(), both.end());
  const auto half = TakeClassical(scheme, both);
  if (!half || both.size() != scheme.algorithm.public_key_bytes) {
    return nullptr;
  }
  if (!scheme.entry->classical_id) {
    return key;
  }
  const uint8_t* bytes = half->data();
  key->classical = Curve(scheme) ? ParsePoint(Curve(scheme), bytes, half->size())
                                 : Pkey(d2i_PublicKey(EVP_PKEY_RSA, nullptr, &bytes, half->size()));
  return key->classical ? std::move(key) : nullptr;
}

std::unique_ptr<Key> ParsePrivate(const Scheme& scheme, View pair) {
  const auto half = TakeClassical(scheme, pair);
  const size_t size = scheme.algorithm.private_key_bytes;
  auto key = half && pair.size() > size ? ParsePublic(scheme, pair.substr(size)) : nullptr;
  if (key == nullptr) {
    return nullptr;
  }
  key->private_key.assign(pair.begin(), pair.begin() + size);
  if (!key->classical) {
    return key;
  }
  const uint8_t* bytes = half->data();
  const int type = Curve(scheme) ? EVP_PKEY_EC : EVP_PKEY_RSA;
  key->classical.reset(d2i_PrivateKey(type, nullptr, &bytes, half->size()));
  return key->classical ? std::move(key) : nullptr;
}

// Removes the next DER element, and returns its contents. Empty if it has another tag.
View TakeElement(View& der, int wanted) {
  const uint8_t* contents = der.data();
  long length;
  int tag, kind;
  const bool broken = ASN1_get_object(&contents, &length, &tag, &kind, der.size()) & 0x80;
  if (broken || tag != wanted) {
    return {};
  }
  der.remove_prefix(contents + length - der.data());
  return {contents, static_cast<size_t>(length)};
}

bool TakeOurAlgorithm(const Scheme& scheme, View& der) {
  const ASN1_OBJECT* ours = OBJ_nid2obj(OBJ_sn2nid(scheme.entry->name));
  View identifier = TakeElement(der, V_ASN1_SEQUENCE);
  return !identifier.empty() &&
         TakeElement(identifier, V_ASN1_OBJECT) == View(OBJ_get0_data(ours), OBJ_length(ours));
}

std::unique_ptr<Key> ReadPublicInfo(const Scheme& scheme, View info) {
  const View bits = TakeOurAlgorithm(scheme, info) ? TakeElement(info, V_ASN1_BIT_STRING) : View();
  return bits.empty() ? nullptr : ParsePublic(scheme, bits.substr(1));
}

std::unique_ptr<Key> ReadPrivateInfo(const Scheme& scheme, View info) {
  if (TakeElement(info, V_ASN1_INTEGER).empty() || !TakeOurAlgorithm(scheme, info)) {
    return nullptr;
  }
  View field = TakeElement(info, V_ASN1_OCTET_STRING);
  return field.empty() ? nullptr : ParsePrivate(scheme, TakeElement(field, V_ASN1_OCTET_STRING));
}

template <size_t Slot>
void* NewDecoder(void*) {
  return &schemes[Slot];
}

void FreeDecoder(void*) {}

// A decoder that does not know its input succeeds without a key, and OpenSSL asks the next.
template <std::unique_ptr<Key> (*Read)(const Scheme&, View)>
int Decode(const Scheme* scheme, OSSL_CORE_BIO* input, int, OSSL_CALLBACK* deliver, void* argument,
           OSSL_PASSPHRASE_CALLBACK*, void*) {
  Bytes bytes;
  uint8_t part[4096];
  for (size_t count; read_input(input, part, sizeof(part), &count) && count > 0;) {
    bytes.insert(bytes.end(), part, part + count);
  }
  View der(bytes.data(), bytes.size());
  const View info = der.empty() ? der : TakeElement(der, V_ASN1_SEQUENCE);
  std::unique_ptr<Key> key = info.empty() ? nullptr : Read(*scheme, info);
  if (key == nullptr) {
    return 1;
  }
  int type = OSSL_OBJECT_PKEY;
  std::unique_ptr<Key>* reference = &key;
  const OSSL_PARAM parameters[] = {
      OSSL_PARAM_int(OSSL_OBJECT_PARAM_TYPE, &type),
      OSSL_PARAM_construct_utf8_string(OSSL_OBJECT_PARAM_DATA_TYPE,
                                       const_cast<char*>(scheme->entry->name), 0),
      OSSL_PARAM_octet_string(OSSL_OBJECT_PARAM_REFERENCE, &reference, sizeof(reference)),
      OSSL_PARAM_END};
  return deliver(parameters, argument);
}

void* LoadKey(std::unique_ptr<Key>* const* reference, size_t) { return (*reference)->release(); }

template <size_t Slot>
void* NewKey(void*) {
  return new Key(schemes[Slot]);
}

void FreeKey(Key* key) { delete key; }

// Takes one half of a key of OpenSSL's own, if it has that.
bool ImportHalf(Bytes& half, size_t size, const OSSL_PARAM* parameters, const char* name) {
  const OSSL_PARAM* given = OSSL_PARAM_locate_const(parameters, name);
  if (given != nullptr) {
    const auto* bytes = static_cast<const uint8_t*>(given->data);
    half.assign(bytes, bytes + given->data_size);
  }
  return given == nullptr || half.size() == size;
}

int Import(Key* key, int, const OSSL_PARAM* parameters) {
  const quiclab_oqs_sig& sizes = key->scheme.algorithm;
  return ImportHalf(key->public_key, sizes.public_key_bytes, parameters, OSSL_PKEY_PARAM_PUB_KEY) &&
         ImportHalf(key->private_key, sizes.private_key_bytes, parameters,
                    OSSL_PKEY_PARAM_PRIV_KEY) &&
         !key->public_key.empty();
}

const OSSL_PARAM* ImportedParameters(int) {
  static const OSSL_PARAM list[] = {OSSL_PARAM_octet_string(OSSL_PKEY_PARAM_PUB_KEY, nullptr, 0),
                                    OSSL_PARAM_octet_string(OSSL_PKEY_PARAM_PRIV_KEY, nullptr, 0),
                                    OSSL_PARAM_END};
  return list;
}

int Has(const Key* key, int selection) {
  return key && (!(selection & OSSL_KEYMGMT_SELECT_PRIVATE_KEY) || !key->private_key.empty());
}

int Match(const Key* one, const Key* other, int) { return one->public_key == other->public_key; }

size_t MaxSignatureBytes(const Key& key) {
  return key.scheme.algorithm.max_signature_bytes +
         (key.classical ? kLengthBytes + EVP_PKEY_get_size(key.classical.get()) : 0);
}

const OSSL_PARAM* KeyParameters(void*) {
  static const OSSL_PARAM list[] = {OSSL_PARAM_int(OSSL_PKEY_PARAM_BITS, nullptr),
                                    OSSL_PARAM_int(OSSL_PKEY_PARAM_SECURITY_BITS, nullptr),
                                    OSSL_PARAM_int(OSSL_PKEY_PARAM_MAX_SIZE, nullptr),
                                    OSSL_PARAM_END};
  return list;
}

int GetParameters(const Key* key, OSSL_PARAM* parameters) {
  return Answer(parameters, OSSL_PKEY_PARAM_BITS, key->public_key.size() * 8) &&
         Answer(parameters, OSSL_PKEY_PARAM_SECURITY_BITS, kSecurityBits) &&
         Answer(parameters, OSSL_PKEY_PARAM_MAX_SIZE, MaxSignatureBytes(*key));
}

struct Operation {
  const Key* key = nullptr;
};

void* NewOperation(void*, const char*) { return new Operation; }

void FreeOperation(Operation* operation) { delete operation; }

int Begin(Operation* operation, const char* digest, const Key* key, const OSSL_PARAM*) {
  operation->key = key;
  return key != nullptr && (digest == nullptr || *digest == 0);
}

// Returns the size of the half with its length, or zero.
size_t SignClassical(const Key& both, uint8_t* out, const uint8_t* message, size_t message_bytes) {
  EVP_PKEY* key = both.classical.get();
  const DigestContext context(EVP_MD_CTX_new());
  size_t length = EVP_PKEY_get_size(key);
  if (EVP_DigestSignInit_ex(context.get(), nullptr, Digest(both.scheme), nullptr, nullptr, key,
                            nullptr) != 1 ||
      EVP_DigestSign(context.get(), out + kLengthBytes, &length, message, message_bytes) != 1) {
    return 0;
  }
  for (size_t place = 0; place < kLengthBytes; place++) {
    out[kLengthBytes - 1 - place] = length >> 8 * place;
  }
  return kLengthBytes + length;
}

int Sign(const Operation* operation, uint8_t* out, size_t* size, size_t room,
         const uint8_t* message, size_t message_bytes) {
  const Key& key = *operation->key;
  const Scheme& scheme = key.scheme;
  *size = MaxSignatureBytes(key);
  if (out == nullptr) {
    return 1;
  }
  size_t half = 0;
  const bool ok = room >= *size && !key.private_key.empty() &&
                  (!key.classical || (half = SignClassical(key, out, message, message_bytes))) &&
                  scheme.library->sig_sign(scheme.algorithm.handle, out + half, size, message,
                                           message_bytes, key.private_key.data());
  *size += half;
  return ok;
}

bool VerifyClassical(const Key& key, View half, const uint8_t* message, size_t message_bytes) {
  const DigestContext context(EVP_MD_CTX_new());
  return EVP_DigestVerifyInit_ex(context.get(), nullptr, Digest(key.scheme), nullptr, nullptr,
                                 key.classical.get(), nullptr) == 1 &&
         EVP_DigestVerify(context.get(), half.data(), half.size(), message, message_bytes) == 1;
}

int Verify(const Operation* operation, const uint8_t* signature, size_t size,
           const uint8_t* message, size_t message_bytes) {
  const Key& key = *operation->key;
  const Scheme& scheme = key.scheme;
  const uint8_t* own =
      key.public_key.data() + key.public_key.size() - scheme.algorithm.public_key_bytes;
  View rest(signature, size);
  const auto half = TakeClassical(scheme, rest);
  return half && rest.size() <= scheme.algorithm.max_signature_bytes &&
         (!key.classical || VerifyClassical(key, *half, message, message_bytes)) &&
         scheme.library->sig_verify(scheme.algorithm.handle, rest.data(), rest.size(), message,
                                    message_bytes, own);
}

template <size_t Slot>
SchemeFunctions Functions() {
  static const OSSL_DISPATCH keys[] = {Dispatch(OSSL_FUNC_KEYMGMT_NEW, NewKey<Slot>),
                                       Dispatch(OSSL_FUNC_KEYMGMT_LOAD, LoadKey),
                                       Dispatch(OSSL_FUNC_KEYMGMT_FREE, FreeKey),
                                       Dispatch(OSSL_FUNC_KEYMGMT_IMPORT, Import),
                                       Dispatch(OSSL_FUNC_KEYMGMT_IMPORT_TYPES, ImportedParameters),
                                       Dispatch(OSSL_FUNC_KEYMGMT_HAS, Has),
                                       Dispatch(OSSL_FUNC_KEYMGMT_MATCH, Match),
                                       Dispatch(OSSL_FUNC_KEYMGMT_GET_PARAMS, GetParameters),
                                       Dispatch(OSSL_FUNC_KEYMGMT_GETTABLE_PARAMS, KeyParameters),
                                       OSSL_DISPATCH_END};
  static const OSSL_DISPATCH public_decoder[] = {
      Dispatch(OSSL_FUNC_DECODER_NEWCTX, NewDecoder<Slot>),
      Dispatch(OSSL_FUNC_DECODER_FREECTX, FreeDecoder),
      Dispatch(OSSL_FUNC_DECODER_DECODE, Decode<ReadPublicInfo>), OSSL_DISPATCH_END};
  static const OSSL_DISPATCH private_decoder[] = {
      Dispatch(OSSL_FUNC_DECODER_NEWCTX, NewDecoder<Slot>),
      Dispatch(OSSL_FUNC_DECODER_FREECTX, FreeDecoder),
      Dispatch(OSSL_FUNC_DECODER_DECODE, Decode<ReadPrivateInfo>), OSSL_DISPATCH_END};
  return {keys, public_decoder, private_decoder};
}

}  // namespace

const SchemeFunctions kSchemeFunctions[schemes.size()] = {Functions<0>(), Functions<1>(),
                                                          Functions<2>(), Functions<3>()};

const OSSL_DISPATCH kSignature[] = {Dispatch(OSSL_FUNC_SIGNATURE_NEWCTX, NewOperation),
                                    Dispatch(OSSL_FUNC_SIGNATURE_FREECTX, FreeOperation),
                                    Dispatch(OSSL_FUNC_SIGNATURE_DIGEST_SIGN_INIT, Begin),
                                    Dispatch(OSSL_FUNC_SIGNATURE_DIGEST_SIGN, Sign),
                                    Dispatch(OSSL_FUNC_SIGNATURE_DIGEST_VERIFY_INIT, Begin),
                                    Dispatch(OSSL_FUNC_SIGNATURE_DIGEST_VERIFY, Verify),
                                    OSSL_DISPATCH_END};

}  // namespace quiclab
