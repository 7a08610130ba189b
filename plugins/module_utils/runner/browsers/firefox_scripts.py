"""The scripts that firefox.py runs in Firefox's own window. They share their state as `window.quiclab`."""

SET_UP = """
const [serverName, roots] = arguments;
window.quiclab = { roots, requests: [] };

const database = Cc["@mozilla.org/security/x509certdb;1"].getService(Ci.nsIX509CertDB);
for (const root of roots) {
  database.addCertFromBase64(root, "C,,");
}

// A page of the server's origin may read its responses and their timings. No server is asked for this page.
function blankPage() {
  const page = Cc["@mozilla.org/network/replaced-http-response;1"].createInstance(Ci.nsIReplacedHttpResponse);
  page.responseStatus = 200;
  page.responseStatusText = "OK";
  page.responseBody = "<!DOCTYPE html><title>quiclab</title>";
  page.setResponseHeader("Content-Type", "text/html; charset=utf-8", false);
  return page;
}

function beforeConnecting(subject) {
  const request = subject.QueryInterface(Ci.nsIHttpChannel).QueryInterface(Ci.nsIHttpChannelInternal);
  if (request.URI.asciiHost != serverName.toLowerCase()) {
    // Every name resolves to the server's address, so one of Firefox's own requests could reach the server.
    request.cancel(Cr.NS_ERROR_ABORT);
  } else if (request.isMainDocumentChannel) {
    request.setResponseOverride(blankPage());
  } else {
    window.quiclab.requests.push(request);
  }
}
Services.obs.addObserver(beforeConnecting, "http-on-before-connect");
Services.prefs.setBoolPref("network.dns.disabled", false);
"""

FORGET = """
// QUIC's address tokens are kept with the tickets.
Cc["@mozilla.org/network/ssl-tokens-cache;1"]
  .getService(Ci.nsISSLTokensCache)
  .clearSSLExternalAndInternalSessionCache();

// Firefox remembers which signatures of certificates it has verified. Any change of this preference, which only
// concerns OCSP, makes it replace its verifier.
const preference = "security.pki.cert_short_lifetime_in_days";
Services.prefs.setIntPref(preference, Services.prefs.getIntPref(preference) + 1);
Services.prefs.clearUserPref(preference);

// After a failed handshake, Firefox would not try HTTP/3 with that name again.
Services.obs.notifyObservers(null, "network:reset-http3-excluded-list");
"""

ANNOUNCE_HTTP3 = """
const [serverName, port] = arguments;
Services.prefs.setStringPref("network.http.http3.alt-svc-mapping-for-testing", `${serverName};h3=":${port}"`);
"""

HANDSHAKE_SECONDS = """
const request = window.quiclab.requests[0].QueryInterface(Ci.nsITimedChannel);
return (request.connectEndTime - request.connectStartTime) / 1e6;
"""

HAS_TICKET = """
const dashboard = Cc["@mozilla.org/network/dashboard;1"].getService(Ci.nsIDashboard);
return new Promise(resolve => dashboard.requestSSLTokensCache(({ entries }) => resolve(entries.length > 0)));
"""

CLOSE_CONNECTIONS = """
const requests = window.quiclab.requests.splice(0);
const unfinished = requests.filter(request => request.isPending() || request.status != Cr.NS_OK);
for (const request of unfinished) {
  request.cancel(Cr.NS_BINDING_ABORTED);
}
// Only pruning tells the server that the connection ends, and only cancelling ends a handshake.
Services.obs.notifyObservers(null, "net:prune-all-connections");
if (unfinished.length > 0) {
  Services.obs.notifyObservers(null, "net:cancel-all-connections");
}
return unfinished.length > 0;
"""

AWAIT_CLOSED_SOCKETS = """
const [loopback] = arguments;
const dashboard = Cc["@mozilla.org/network/dashboard;1"].getService(Ci.nsIDashboard);
return new Promise(function poll(resolve) {
  dashboard.requestSockets(({ sockets }) => {
    if (sockets.every(socket => socket.host == loopback)) {
      resolve();
    } else {
      window.setTimeout(poll, 10, resolve);
    }
  });
});
"""

WHY_FAILED = """
const { roots, requests } = window.quiclab;
const failed = requests.filter(request => request.status != Cr.NS_OK);
if (failed.length > 0) {
  // Once one request has failed, the page aborts the others.
  const first = failed.find(request => request.status != Cr.NS_BINDING_ABORTED) ?? failed[0];
  return first.securityInfo?.errorCodeString || ChromeUtils.getXPCOMErrorName(first.status);
}
// Firefox also trusts the roots that are built into it.
const root = requests[0]?.securityInfo?.succeededCertChain.at(-1);
if (root && !roots.includes(root.getBase64DERString())) {
  return `the chain ends in ${root.subjectName}, which Firefox trusts but which is not among the run's roots`;
}
return null;
"""
