#include "chain.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <ctime>
#include <stdexcept>

namespace {

// A host whose clock is far off must not fail a trial.
constexpr int kFirstDay = -365;
constexpr int kLastDay = kFirstDay + 20 * 365 + 5;
// X.520's limit. The name that clients check is the SAN.
constexpr size_t kMaxCommonName = 64;

int CurveOf(uint16_t signature_id) {
  switch (signature_id) {
    case SSL_SIGN_ECDSA_SECP256R1_SHA256:
      return NID_X9_62_prime256v1;
    case SSL_SIGN_ECDSA_SECP384R1_SHA384:
      return NID_secp384r1;
    case SSL_SIGN_ECDSA_SECP521R1_SHA512:
      return NID_secp521r1;
    default:
      throw std::runtime_error("this ECDSA scheme names no curve");
  }
}

bssl::UniquePtr<EVP_PKEY> MakeKey(uint16_t signature_id, std::optional<int> bits) {
  const int type = SSL_get_signature_algorithm_key_type(signature_id);
  Require(type != EVP_PKEY_NONE, "signature " + std::to_string(signature_id) +
                                     " is not built in. One from liboqs needs --library");
  bssl::UniquePtr<EVP_PKEY_CTX> context(EVP_PKEY_CTX_new_id(type, nullptr));
  Require(context && EVP_PKEY_keygen_init(context.get()), "cannot start key generation");
  if (type == EVP_PKEY_RSA) {
    Require(bits.has_value(), "RSA needs --key-bits");
    Require(EVP_PKEY_CTX_set_rsa_keygen_bits(context.get(), *bits), "cannot use --key-bits");
  } else if (type == EVP_PKEY_EC) {
    Require(EVP_PKEY_CTX_set_ec_paramgen_curve_nid(context.get(), CurveOf(signature_id)),
            "cannot use the curve");
  }
  EVP_PKEY* generated = nullptr;
  Require(EVP_PKEY_keygen(context.get(), &generated), "cannot generate a key");
  bssl::UniquePtr<EVP_PKEY> key(generated);
  // BoringSSL rounds an RSA size down without saying so.
  const int actual = EVP_PKEY_bits(key.get());
  Require(bits.value_or(actual) == actual,
          "the key has " + std::to_string(actual) + " bits, which is not --key-bits");
  return key;
}

bssl::UniquePtr<X509> StartCertificate(uint64_t serial, const std::string& name, EVP_PKEY* key) {
  bssl::UniquePtr<X509> certificate(X509_new());
  bssl::UniquePtr<X509_NAME> subject(X509_NAME_new());
  bssl::UniquePtr<ASN1_INTEGER> number(ASN1_INTEGER_new());
  const std::string common_name = name.substr(0, kMaxCommonName);
  const time_t now = time(nullptr);
  X509* x509 = certificate.get();
  Require(x509 && subject && number && X509_set_version(x509, X509_VERSION_3) &&
              ASN1_INTEGER_set_uint64(number.get(), serial) &&
              X509_set_serialNumber(x509, number.get()) &&
              X509_NAME_add_entry_by_NID(subject.get(), NID_commonName, MBSTRING_UTF8,
                                         reinterpret_cast<const uint8_t*>(common_name.data()),
                                         common_name.size(), -1, 0) &&
              X509_set_subject_name(x509, subject.get()) &&
              X509_time_adj_ex(X509_getm_notBefore(x509), kFirstDay, 0, &now) &&
              X509_time_adj_ex(X509_getm_notAfter(x509), kLastDay, 0, &now) &&
              X509_set_pubkey(x509, key),
          "cannot fill in the certificate of " + name);
  return certificate;
}

void AddExtension(X509* certificate, int nid, const std::string& value) {
  bssl::UniquePtr<X509_EXTENSION> extension(
      X509V3_EXT_nconf_nid(nullptr, nullptr, nid, value.c_str()));
  Require(extension && X509_add_ext(certificate, extension.get(), -1),
          "cannot add the extension " + value);
}

void Sign(X509* certificate, const X509* issuer, EVP_PKEY* key, const EVP_MD* digest) {
  Require(X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
              X509_sign(certificate, key, digest) > 0,
          "cannot sign a certificate");
}

void Verify(const Chain& chain, const std::string& server_name) {
  bssl::UniquePtr<X509_STORE> store(X509_STORE_new());
  bssl::UniquePtr<X509_STORE_CTX> context(X509_STORE_CTX_new());
  bssl::UniquePtr<STACK_OF(X509)> sent(sk_X509_new_null());
  for (const auto& each : chain.intermediates) {
    Require(sent && bssl::PushToStack(sent.get(), bssl::UpRef(each)), "cannot list the chain");
  }
  Require(store && context && X509_STORE_add_cert(store.get(), chain.ca.get()) &&
              X509_STORE_CTX_init(context.get(), store.get(), chain.leaf.get(), sent.get()) &&
              X509_STORE_CTX_set_purpose(context.get(), X509_PURPOSE_SSL_SERVER) &&
              X509_VERIFY_PARAM_set1_host(X509_STORE_CTX_get0_param(context.get()),
                                          server_name.data(), server_name.size()),
          "cannot start verification");
  X509_STORE_CTX_set_flags(context.get(), X509_V_FLAG_CHECK_SS_SIGNATURE);
  const bool verified = X509_verify_cert(context.get()) == 1;
  Require(verified, std::string("the chain does not verify: ") +
                        X509_verify_cert_error_string(X509_STORE_CTX_get_error(context.get())));
}

}  // namespace

void Require(bool ok, const std::string& failure) {
  if (ok) {
    return;
  }
  std::string message = failure;
  const char* data;
  int flags;
  while (const uint32_t error = ERR_get_error_line_data(nullptr, nullptr, &data, &flags)) {
    message += ": ";
    message += (flags & ERR_FLAG_STRING) ? data : ERR_reason_error_string(error);
  }
  throw std::runtime_error(message);
}

Chain MakeChain(uint16_t signature_id, std::optional<int> key_bits, const std::string& server_name,
                int length) {
  // RSA certificates are signed with PKCS #1 v1.5, as on the web, though the handshake uses PSS.
  const EVP_MD* digest = SSL_get_signature_algorithm_digest(signature_id);

  Chain chain;
  const X509* issuer = nullptr;
  bssl::UniquePtr<EVP_PKEY> issuer_key;
  for (int depth = 0; depth < length; depth++) {
    bssl::UniquePtr<EVP_PKEY> key = MakeKey(signature_id, key_bits);
    const std::string name = depth ? "quiclab CA " + std::to_string(depth) : "quiclab CA";
    bssl::UniquePtr<X509> ca = StartCertificate(1 + depth, name, key.get());
    AddExtension(ca.get(), NID_basic_constraints, "critical,CA:TRUE");
    AddExtension(ca.get(), NID_key_usage, "critical,keyCertSign");
    Sign(ca.get(), depth ? issuer : ca.get(), depth ? issuer_key.get() : key.get(), digest);
    issuer = ca.get();
    issuer_key = std::move(key);
    (depth ? *chain.intermediates.emplace(chain.intermediates.begin()) : chain.ca) = std::move(ca);
  }

  // The leaf is sent in every handshake, so it has only the extension that a client needs.
  chain.leaf_key = MakeKey(signature_id, key_bits);
  chain.leaf = StartCertificate(1 + length, server_name, chain.leaf_key.get());
  AddExtension(chain.leaf.get(), NID_subject_alt_name, "DNS:" + server_name);
  Sign(chain.leaf.get(), issuer, issuer_key.get(), digest);

  Verify(chain, server_name);
  return chain;
}

size_t PublicKeyBytes(const X509* certificate) {
  const EVP_PKEY* key = X509_get0_pubkey(certificate);
  if (EVP_PKEY_id(key) == EVP_PKEY_RSA) {
    return EVP_PKEY_size(key);
  }
  return ASN1_STRING_length(X509_get0_pubkey_bitstr(certificate));
}
