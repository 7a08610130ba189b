"""The values of `kem` with which a client offers several groups at once, so that a service picks one."""

ANY = "any"
ANY_CLASSICAL_FIRST = "any_classical_first"
OFFERS = {ANY: "Several groups, the hybrid first", ANY_CLASSICAL_FIRST: "Several groups, the hybrid last"}
"""Each offer has its label here. Which groups an offer has is up to the client, whose result lists them."""
