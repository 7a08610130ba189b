// Writes ca.pem, cert.pem, key.pem and info.json for one signature algorithm. info.json comes
// last, so a directory that has it is complete.

#include <fcntl.h>
#include <openssl/pem.h>
#include <openssl/quiclab.h>
#include <openssl/sha.h>
#include <unistd.h>

#include <charconv>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <system_error>

#include "chain.h"

namespace {

namespace fs = std::filesystem;

constexpr char kUsage[] =
    "usage: certgen --signature-id N [--key-bits N] [--library PATH] [--chain N] "
    "--server-name NAME --out DIR";
constexpr char kNameCharacters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-.";
constexpr size_t kMaxNameLength = 253;
constexpr int kMaxKeyBits = 8192;
constexpr int kMaxChain = 8;

struct Options {
  uint16_t signature_id = 0;
  std::optional<int> key_bits;
  int chain = 1;
  std::string library;
  std::string server_name;
  fs::path out;
};

int ParseNumber(const std::string& option, const std::string& text, int max) {
  int value = 0;
  const char* end = text.data() + text.size();
  const bool whole = std::from_chars(text.data(), end, value).ptr == end;
  Require(whole && value >= 1 && value <= max,
          option + ": '" + text + "' is not a decimal number from 1 to " + std::to_string(max));
  return value;
}

Options ParseOptions(int argc, char** argv) {
  Options options;
  for (int i = 1; i < argc; i += 2) {
    const std::string option = argv[i];
    const std::string value = i + 1 < argc ? argv[i + 1] : "";
    Require(!value.empty(), option + " needs a value\n" + kUsage);
    if (option == "--signature-id") {
      options.signature_id = ParseNumber(option, value, UINT16_MAX);
    } else if (option == "--key-bits") {
      options.key_bits = ParseNumber(option, value, kMaxKeyBits);
    } else if (option == "--chain") {
      options.chain = ParseNumber(option, value, kMaxChain);
    } else if (option == "--library") {
      options.library = value;
    } else if (option == "--server-name") {
      Require(value.size() <= kMaxNameLength &&
                  value.find_first_not_of(kNameCharacters) == std::string::npos,
              option + ": '" + value + "' is not a DNS name");
      options.server_name = value;
    } else {
      Require(option == "--out", "unknown option " + option + "\n" + kUsage);
      options.out = value;
    }
  }
  Require(options.signature_id != 0 && !options.server_name.empty() && !options.out.empty(),
          std::string("--signature-id, --server-name and --out are required\n") + kUsage);
  return options;
}

// Replaces `path` in one step with what `write` puts in a BIO.
template <typename Writer>
void WriteFile(const fs::path& path, mode_t mode, Writer write) {
  const fs::path partial = path.string() + ".partial";
  // A file left by an earlier attempt would keep its own mode.
  fs::remove(partial);
  const int fd = open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL, mode);
  const bssl::UniquePtr<BIO> bio(fd < 0 ? nullptr : BIO_new_fd(fd, BIO_CLOSE));
  if (!bio || write(bio.get()) <= 0 || fsync(fd) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
  }
  fs::rename(partial, path);
}

std::string Describe(const X509* leaf) {
  const ASN1_BIT_STRING* signature;
  X509_get0_signature(&signature, nullptr, leaf);
  uint8_t digest[SHA256_DIGEST_LENGTH];
  Require(X509_digest(leaf, EVP_sha256(), digest, nullptr), "cannot hash the certificate");

  std::ostringstream json;
  json << "{\"public_key_bytes\": " << PublicKeyBytes(leaf)
       << ", \"signature_bytes\": " << ASN1_STRING_length(signature)
       << ", \"certificate_bytes\": " << i2d_X509(leaf, nullptr) << ", \"sha256\": \"";
  for (const int byte : digest) {
    json << std::hex << std::setw(2) << std::setfill('0') << byte;
  }
  json << "\"}\n";
  return json.str();
}

void Save(const Chain& chain, const fs::path& out) {
  const std::string info = Describe(chain.leaf.get());
  fs::create_directories(out);
  // An old info.json must not vouch for a half-replaced directory.
  fs::remove(out / "info.json");
  WriteFile(out / "ca.pem", 0644,
            [&](BIO* bio) { return PEM_write_bio_X509(bio, chain.ca.get()); });
  WriteFile(out / "cert.pem", 0644, [&](BIO* bio) {
    bool written = PEM_write_bio_X509(bio, chain.leaf.get());
    for (const auto& each : chain.intermediates) {
      written = written && PEM_write_bio_X509(bio, each.get());
    }
    return written;
  });
  WriteFile(out / "key.pem", 0600, [&](BIO* bio) {
    return PEM_write_bio_PKCS8PrivateKey(bio, chain.leaf_key.get(), nullptr, nullptr, 0, nullptr,
                                         nullptr);
  });
  WriteFile(out / "info.json", 0644,
            [&](BIO* bio) { return BIO_write_all(bio, info.data(), info.size()); });
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const Options options = ParseOptions(argc, argv);
    if (!options.library.empty()) {
      Require(QUICLAB_bind_signature(options.signature_id, options.library.c_str()) != nullptr,
              "--library");
    }
    Save(MakeChain(options.signature_id, options.key_bits, options.server_name, options.chain),
         options.out);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "certgen: " << error.what() << '\n';
    return 1;
  }
}
