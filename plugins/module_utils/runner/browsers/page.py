"""The script with which a browser fetches and checks a trial's responses, and the result that follows from it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...model.protocols import H3
from .. import payload

SCRIPT = """
const [url, objects, pattern] = arguments;
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function download() {
  const response = await fetch(url, {cache: "no-store", redirect: "manual"});
  const chunks = [], reader = response.body?.getReader();
  for (let read; reader && !(read = await reader.read()).done; ) chunks.push(read.value);
  return {response, chunks};
}

// Firefox runs this script beside the page, and reads a page's array slowly, byte by byte. A copy is the script's own.
function* copied(chunks) {
  for (const chunk of chunks) yield new Uint8Array(chunk);
}

function firstWrongByte(chunks) {
  const expected = Uint8Array.from(pattern, (character) => character.charCodeAt(0));
  let before = 0, at = 0;
  for (const chunk of chunks) {
    for (let index = 0; index < chunk.length; index++) {
      if (chunk[index] !== expected[at]) return before + index;
      if (++at === expected.length) at = 0;
    }
    before += chunk.length;
  }
  return null;
}

function crc32(chunks) {
  const table = Uint32Array.from({length: 256}, (_, value) => {
    for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
    return value;
  });
  let sum = -1;
  for (const chunk of chunks) {
    for (let index = 0; index < chunk.length; index++) sum = table[(sum ^ chunk[index]) & 255] ^ (sum >>> 8);
  }
  return ~sum >>> 0;
}

function describe({response, chunks}) {
  return {
    redirects: response.type === "opaqueredirect",
    status: response.status,
    declared: response.headers.get("Content-Length"),
    encoding: response.headers.get("Content-Encoding"),
    bytes: chunks.reduce((sum, chunk) => sum + chunk.length, 0),
    wrong_byte: pattern ? firstWrongByte(copied(chunks)) : null,
    crc32: pattern ? null : crc32(copied(chunks)),
  };
}

async function exchange() {
  // The driver is still at work for a moment after it has started this script.
  await pause(30);
  performance.clearResourceTimings();
  const downloads = await Promise.all(Array.from({length: objects}, download));
  const timings = () => performance.getEntriesByType("resource").filter((entry) => entry.initiatorType === "fetch");
  for (let tries = 0; tries < 200 && timings().length < objects; tries++) await pause(5);
  return {
    time_origin: performance.timeOrigin,
    timings: timings().map((entry) => entry.toJSON()),
    responses: downloads.map(describe),
  };
}

return exchange().catch((error) => ({failure: String(error)}));
"""

_OK = 200
_SERVICES_GOOD_STATUSES = range(200, 400)
_REDIRECTS = range(300, 400)
_Record = Mapping[str, Any]


def arguments(url: str, objects: int, size: int | None) -> tuple[object, ...]:
    """Return the script's arguments. `size` is None for a service, whose bytes are not known."""
    return url, objects, None if size is None else payload.period().decode()


def is_redirected(outcome: _Record) -> bool:
    return any(response["redirects"] for response in outcome.get("responses", ()))


def with_timings(outcome: _Record, of_redirects: Sequence[_Record]) -> _Record:
    """Return the outcome with these timings in place of those that the browser has left empty."""
    shown = [timing for timing in outcome["timings"] if timing["responseStatus"]]
    return {**outcome, "timings": [*shown, *of_redirects]}


def result(outcome: _Record, size: int | None) -> dict[str, object]:
    """Return the keys of docs/endpoint-contract.md that follow from what the script returned."""
    if "failure" in outcome:
        return {"error": outcome["failure"]}
    responses, timings = outcome["responses"], outcome["timings"]
    if len(timings) < len(responses) and is_redirected(outcome):
        return {"error": "the server has begun to redirect during the run, and the browser has not timed the redirect"}
    # A browser hands no response to a page unless it has verified the chain and the name.
    found: dict[str, object] = {"certificate_verified": True, "objects": len(responses)}
    found |= _of_a_service(responses, timings) if size is None else _of_the_payload(responses, size)
    connecting = [timing for timing in timings if timing["connectEnd"] > timing["connectStart"]]
    if len(timings) != len(responses) or not connecting:
        return {"error": "the browser's timings show no new connection, or not every response", **found}
    connection = min(connecting, key=lambda timing: timing["connectStart"])
    return found | _times(connection, timings, outcome["time_origin"])


def _of_the_payload(responses: Sequence[_Record], size: int) -> dict[str, object]:
    faults = [fault for response in responses if (fault := _fault(response, size))]
    found = {"payload_bytes": sum(response["bytes"] for response in responses), "payload_verified": not faults}
    return {**found, "error": faults[0]} if faults else found


def _fault(response: _Record, size: int) -> str | None:
    if response["redirects"]:
        return "the response is a redirect"
    if response["status"] != _OK:
        return f"the response has the status {response['status']}"
    if response["bytes"] != size:
        return f"the response has {response['bytes']} of {size} bytes"
    if response["wrong_byte"] is not None:
        return f"byte {response['wrong_byte']} of the response is wrong"
    return None


def _of_a_service(responses: Sequence[_Record], timings: Sequence[_Record]) -> dict[str, object]:
    """A service may compress for a browser. The sizes are those on the wire, and the CRC is that of the page."""
    bad = [response for response in responses if not _is_good(response)]
    shown = (bad or responses)[0]
    found = {
        "status": shown["status"],
        "payload_bytes": sum(timing["encodedBodySize"] for timing in timings),
        "payload_verified": not bad,
    }
    if shown["redirects"]:
        # A page sees neither the status, the headers nor the body of a redirect.
        statuses = (timing["responseStatus"] for timing in timings)
        found["status"] = next((status for status in statuses if status in _REDIRECTS), None)
    else:
        found["payload_crc32"] = shown["crc32"]
    if (shown["declared"] or "").isdecimal():
        found["declared_bytes"] = int(shown["declared"])
    if shown["encoding"]:
        found["content_encoding"] = shown["encoding"]
    if bad:
        found["error"] = f"the response has the status {shown['status']}"
    return found


def _is_good(response: _Record) -> bool:
    return bool(response["redirects"]) or response["status"] in _SERVICES_GOOD_STATUSES


def _times(connection: _Record, timings: Sequence[_Record], time_origin_ms: float) -> dict[str, object]:
    """A browser's clock starts with its TLS handshake, and so just before it makes its key shares."""
    start, end = connection["secureConnectionStart"], max(timing["responseEnd"] for timing in timings)
    spans = {
        "ttfb_ms": connection["connectEnd"] - start,
        "first_byte_ms": min(timing["responseStart"] for timing in timings) - start,
        "last_byte_ms": end - start,
        "transfer_ms": end - min(timing["requestStart"] for timing in timings),
    }
    if connection["nextHopProtocol"] != H3.alpn:
        spans["connect_ms"] = start - connection["connectStart"]
    return {
        "alpn": connection["nextHopProtocol"],
        "started_at": round((time_origin_ms + start) / 1000, 6),
        **{name: round(span, 3) for name, span in spans.items()},
    }
