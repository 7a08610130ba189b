"""A lab with Debian 13, whose client gets a browser with the first plan that has one."""

from dataclasses import dataclass
from pathlib import Path

import pytest
import testbed
from testbed import SERVER

NGINX = r"""
if ! test -x /usr/sbin/nginx; then
  apt-get -qq update
  DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends nginx openssl </dev/null >/dev/null
fi
rm -rf /srv/site; mkdir /srv/site; cd /srv/site
certify() {
  name=$1; shift
  openssl req -quiet -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout $name.key -out $name.pem "$@"
}
leaf="-subj /CN=www.test -addext subjectAltName=DNS:www.test -addext basicConstraints=CA:FALSE"
certify root -subj /CN=Root
certify impostor -subj /CN=Root
certify www $leaf -CA root.pem -CAkey root.key
certify self-signed $leaf
head -c 5000 /dev/urandom >page
cat >nginx.conf <<'END'
pid /run/site.pid;
error_log /srv/site/error.log;
events {}
http {
  log_format requests '$connection $server_protocol $ssl_session_reused $request_uri $http_cookie';
  access_log /srv/site/access.log requests;
  root /srv/site;
  http2 on;
  # A browser would keep all of this for its next visit.
  add_header Alt-Svc 'h3=":8443"';
  add_header Set-Cookie visited=yes;
  expires 1h;
  server { listen 8443 ssl; listen 8443 quic; ssl_certificate www.pem; ssl_certificate_key www.key; }
  server { listen 8444 ssl; listen 8444 quic; ssl_certificate self-signed.pem; ssl_certificate_key self-signed.key; }
  log_format ports '$remote_port $request_uri';
  server {
    listen 8445 ssl; listen 8445 quic; ssl_certificate www.pem; ssl_certificate_key www.key;
    quic_retry on; access_log /srv/site/ports.log ports;
  }
  server {
    listen 8446 ssl; listen 8446 quic; ssl_certificate www.pem; ssl_certificate_key www.key;
    ssl_early_data on; access_log /srv/site/redirects.log ports; return 301 /elsewhere;
  }
}
END
nginx -c /srv/site/nginx.conf </dev/null >/dev/null
"""


@dataclass(frozen=True)
class Site:
    authorities: Path
    """root.pem has signed for `url`. impostor.pem has its name and another key. self-signed.pem is the other URL's."""
    url: str = "https://www.test:8443/page"
    self_signed_url: str = "https://www.test:8444/page"
    retrying_url: str = "https://www.test:8445/page"
    """This server sends a Retry to a client without a token. `ports_log` has the port and path of its requests."""
    ports_log: str = "/srv/site/ports.log"
    redirecting_url: str = "https://www.test:8446/"
    """This server redirects every request, and accepts early data over TCP. `redirects_log` is like `ports_log`."""
    redirects_log: str = "/srv/site/redirects.log"
    page_bytes: int = 5000
    log: str = "/srv/site/access.log"


@pytest.fixture(scope="session", autouse=True)
def _without_figures():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QUICLAB_FIGURES", "off")
        yield


def _started(lab):
    try:
        lab.play("playbooks/restore.yml").succeeded()
        yield lab
    finally:
        lab.stop()


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    lab = testbed.Lab(tmp_path_factory, f"{testbed.DIRECTORY}-browsers")
    lab.option += " -e lab_suite=trixie"
    yield from _started(lab)


@pytest.fixture(scope="session")
def old_lab(tmp_path_factory):
    """The usual lab has Debian 11, where only Firefox runs."""
    yield from _started(testbed.Lab(tmp_path_factory))


@pytest.fixture(scope="session")
def service(lab):
    """Debian's nginx on the lab's server, which serves /page over all protocols. It ends with the lab."""
    lab.play("playbooks/provision.yml --tags packages,link").succeeded()
    lab.ssh(SERVER, "sh -e", NGINX, seconds=600)
    authorities = lab.scratch()
    for name in ("root", "impostor", "self-signed"):
        (authorities / f"{name}.pem").write_text(lab.ssh(SERVER, f"cat /srv/site/{name}.pem"))
    return Site(authorities)
