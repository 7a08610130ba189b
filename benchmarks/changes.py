"""Twenty changes to liboqs 0.8.0 for check_change.py: ten that cost nothing, and ten that add instructions."""

from dataclasses import dataclass
from typing import NamedTuple

_API = "src/kem/kem.c"
_DISPATCH = "src/kem/kyber/kem_kyber_768.c"
_KYBER = "src/kem/kyber/pqcrystals-kyber_kyber768_avx2"
_KEM, _INDCPA, _POLY, _POLYVEC, _VERIFY = (
    f"{_KYBER}/{name}.c" for name in ("kem", "indcpa", "poly", "polyvec", "verify")
)
_PREFIX = "pqcrystals_kyber768_avx2_"
# The compiler must neither inline a new function nor rename it, because the verdict has to name it.
_NEW = "__attribute__((noipa)) static"


class Edit(NamedTuple):
    """An edit replaces the first `old` in a file. TURNS in `new` stands for how often the added work is done."""

    file: str
    old: str
    new: str


@dataclass(frozen=True)
class LiboqsChange:
    name: str
    subject: str
    edits: list[Edit]
    function: str | None = None
    """The function that the verdict must name, if the change is costly."""
    side: str = ""
    instructions_per_turn: float = 0
    """This count is for Bullseye's gcc. The benchmark prints what the change really added."""


def _before(file: str, old: str, added: str) -> Edit:
    return Edit(file, old, f"{added}\n{old}")


HARMLESS = [
    LiboqsChange(
        "null-checks",
        "Refuse null pointers in encapsulation",
        [_before(_API, "return kem->encaps(", "if (!ciphertext || !shared_secret || !public_key) return OQS_ERROR;")],
    ),
    LiboqsChange(
        "reorder",
        "Transform the noise before the secret",
        [
            Edit(_INDCPA, "  polyvec_ntt(&e);\n", ""),
            _before(_INDCPA, "  polyvec_ntt(&skpv);", "  polyvec_ntt(&e);"),
        ],
    ),
    LiboqsChange(
        "extract",
        "Move the hashing of the public key into a function",
        [
            Edit(_KEM, "hash_h(buf+KYBER_SYMBYTES, pk, KYBER_PUBLICKEYBYTES);", "hash_key(buf+KYBER_SYMBYTES, pk);"),
            _before(
                _KEM,
                "int crypto_kem_enc(",
                f"{_NEW} void hash_key(uint8_t *out, const uint8_t *pk) {{ hash_h(out, pk, KYBER_PUBLICKEYBYTES); }}",
            ),
        ],
    ),
    LiboqsChange(
        "inline",
        "Inline the transform of a vector",
        [Edit(_INDCPA, "  polyvec_ntt(&sp);", "  for(i=0;i<KYBER_K;i++) poly_ntt(&sp.vec[i]);")],
    ),
    LiboqsChange(
        "wipe",
        "Wipe the coins after encapsulation",
        [
            Edit(
                _KEM,
                "kdf(ss, kr, 2*KYBER_SYMBYTES);",
                "kdf(ss, kr, 2*KYBER_SYMBYTES);\nOQS_MEM_cleanse(kr, sizeof kr); OQS_MEM_cleanse(buf, sizeof buf);",
            )
        ],
    ),
    LiboqsChange(
        "backwards",
        "Reduce a vector from its end",
        [Edit(_POLYVEC, "poly_reduce(&r->vec[i]);", "poly_reduce(&r->vec[KYBER_K-1-i]);")],
    ),
    LiboqsChange(
        "unused",
        "Add a self-test that no handshake calls",
        [
            _before(
                _KEM,
                "int crypto_kem_enc(",
                "int kyber768_self_test(void) {\n"
                "uint8_t pk[KYBER_PUBLICKEYBYTES], sk[KYBER_SECRETKEYBYTES], ct[KYBER_CIPHERTEXTBYTES], a[32], b[32];\n"
                "crypto_kem_keypair(pk, sk); crypto_kem_enc(ct, a, pk); crypto_kem_dec(b, ct, sk);\n"
                "return memcmp(a, b, 32); }",
            )
        ],
    ),
    LiboqsChange(
        "align",
        "Align the functions of Kyber's polynomials to a page",
        [_before(_POLY, "#include <stdint.h>", '#pragma GCC optimize ("align-functions=4096")')],
    ),
    LiboqsChange(
        "assembly",
        "Interleave with the shuffle for doubles",
        [
            Edit(f"{_KYBER}/shuffle.inc", "vpunpcklqdq", "vunpcklpd"),
            Edit(f"{_KYBER}/shuffle.inc", "vpunpckhqdq", "vunpckhpd"),
        ],
    ),
    LiboqsChange(
        "faster",
        "Use the system's random bytes without hashing them",
        [Edit(_KEM, "  hash_h(buf, buf, KYBER_SYMBYTES);\n", "")],
    ),
]

COSTLY = [
    LiboqsChange(
        "loop",
        "Wait before encapsulating",
        [
            _before(
                _API,
                "return kem->encaps(",
                'long left = TURNS; __asm__ volatile("1: dec %0; jnz 1b" : "+r"(left));',
            )
        ],
        "OQS_KEM_encaps",
        "server",
        2,
    ),
    LiboqsChange(
        "hash",
        "Stretch a fingerprint of the public key",
        [
            _before(_KEM, "  indcpa_enc(ct, buf, pk,", "  stretch_fingerprint(pk);"),
            _before(
                _KEM,
                "int crypto_kem_enc(",
                f"{_NEW} void stretch_fingerprint(const uint8_t *pk) {{ uint8_t digest[32]; memcpy(digest, pk, 32);\n"
                "for (int turn = 0; turn < TURNS; turn++) hash_h(digest, digest, 32); }",
            ),
        ],
        "stretch_fingerprint",
        "server",
        3475,
    ),
    LiboqsChange(
        "logging",
        "Format a log line that nobody reads",
        [
            _before(_DISPATCH, "#include <stdlib.h>", "#include <stdio.h>"),
            _before(
                _DISPATCH,
                "return (OQS_STATUS) pqcrystals_kyber768_avx2_enc(",
                "char line[16]; for (int turn = 0; turn < TURNS; turn++) {\n"
                'snprintf(line, sizeof line, "key %02x", public_key[turn % 32] | 128);\n'
                '__asm__ volatile("" : : "r"(line) : "memory"); }',
            ),
        ],
        "OQS_KEM_kyber_768_encaps",
        "server",
        769,
    ),
    LiboqsChange(
        "nested",
        "Audit the ciphertext block by block",
        [
            _before(_KEM, "  /* overwrite coins in kr with H(c) */", "  audit(ct);"),
            _before(
                _KEM,
                "int crypto_kem_enc(",
                f"{_NEW} unsigned audit_block(const volatile uint8_t *block) {{ unsigned sum = 0;\n"
                "for (int at = 0; at < 256; at++) sum += block[at]; return sum; }\n"
                f"{_NEW} void audit(const uint8_t *ct) {{\n"
                "for (int turn = 0; turn < TURNS; turn++) audit_block(ct + turn % 4 * 256); }",
            ),
        ],
        "audit_block",
        "server",
        1293,
    ),
    LiboqsChange(
        "transform",
        "Hide the decryption among dummy transforms",
        [
            _before(_INDCPA, "  unpack_sk(&skpv, sk);", "  dummy_transforms(v);"),
            _before(
                _INDCPA,
                "void indcpa_dec(",
                f"{_NEW} void dummy_transforms(poly dummy) {{\n"
                "for (int turn = 0; turn < TURNS; turn++) poly_ntt(&dummy); }",
            ),
        ],
        "dummy_transforms",
        "client",
        591,
    ),
    LiboqsChange(
        "compare",
        "Compare the ciphertexts again byte by byte",
        [
            _before(
                _VERIFY,
                "  a += 32*i;",
                "for (size_t turn = 0; turn < TURNS; turn++)\n"
                "r |= ((const volatile uint8_t *)a)[turn & 1023] ^ ((const volatile uint8_t *)b)[turn & 1023];",
            )
        ],
        f"{_PREFIX}verify",
        "client",
        12,
    ),
    LiboqsChange(
        "checksum",
        "Take a checksum of each new key",
        [
            _before(_KEM, "  /* Value z for pseudo-random output on reject */", "  key_checksum(pk);"),
            _before(
                _KEM,
                "int crypto_kem_keypair(",
                f"{_NEW} uint32_t key_checksum(const uint8_t *pk) {{ uint32_t sum = 0;\n"
                "for (int turn = 0; turn < TURNS; turn++) sum = (sum << 5 | sum >> 27) ^ pk[turn & 1023];\n"
                "return sum; }",
            ),
        ],
        "key_checksum",
        "client",
        8,
    ),
    LiboqsChange(
        "scrub",
        "Scrub the message before it is written",
        [
            Edit(
                _POLY,
                "const poly * restrict a)\n{\n  unsigned int i;\n  uint32_t small;",
                "const poly * restrict a)\n{\n  unsigned int i;\n  uint32_t small;\n"
                "for (i = 0; i < TURNS; i++) ((volatile uint8_t *)msg)[i & 31] = 0;",
            )
        ],
        f"{_PREFIX}poly_tomsg",
        "client",
        7,
    ),
    LiboqsChange(
        "recursion",
        "Walk a tree of policies before decapsulating",
        [
            _before(_API, "return kem->decaps(", "walk_policies(TURNS);"),
            _before(
                _API,
                "OQS_API OQS_STATUS OQS_KEM_decaps(",
                f"{_NEW} void walk_policies(long count) {{ if (count < 2) return;\n"
                'walk_policies(count / 2); walk_policies(count - count / 2); __asm__ volatile(""); }',
            ),
        ],
        "walk_policies",
        "client",
        18,
    ),
    LiboqsChange(
        "allocation",
        "Allocate scratch space for each step of key generation",
        [
            _before(_INDCPA, "#include <string.h>", "#include <stdlib.h>"),
            _before(
                _INDCPA,
                "  gen_a(a, publicseed);",
                "for (i = 0; i < TURNS; i++) { void *volatile scratch = malloc(512); free(scratch); }",
            ),
        ],
        f"{_PREFIX}indcpa_keypair",
        "client",
        65,
    ),
]
