"""Debian 13's servers, configured by hand in a directory of the lab's server."""

import pytest
import testbed
from shell import sh
from testbed import SERVER

SETUP = r"""
cd /etc/ssl
openssl req -quiet -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=www.test -keyout www.key \
  -addext subjectAltName=DNS:www.test -addext basicConstraints=CA:FALSE -out www.crt
cat www.crt www.key >www.pem
echo hello >/var/www/html/small
head -c 50000000 /dev/urandom >/var/www/html/large
echo 'ssl_ecdh_curve X25519MLKEM768:X25519:P-384;' >/etc/nginx/conf.d/groups.conf
cat >/etc/nginx/conf.d/www.conf <<END
server {
  listen 8443 ssl; listen 8443 quic reuseport; listen 127.0.0.1:8080; http2 on;
  ssl_certificate /etc/ssl/www.crt; ssl_certificate_key /etc/ssl/www.key; root /var/www/html; access_log off;
}
# This server has only HTTP/1.1.
server {
  listen 8444 ssl;
  ssl_certificate /etc/ssl/www.crt; ssl_certificate_key /etc/ssl/www.key; root /var/www/html; access_log off;
}
END
cat >/etc/haproxy/haproxy.cfg <<END
global
  pidfile /run/haproxy.pid
  maxconn 1000
  ssl-default-bind-curves X25519:SecP256r1MLKEM768:MLKEM1024:P-256
  limited-quic
  ssl-default-bind-options no-tls-tickets
defaults
  mode http
  timeout connect 5s
  timeout client 60s
  timeout server 60s
listen www
  bind :9443 ssl crt /etc/ssl/www.pem alpn h2,http/1.1
  bind quic4@:9443 ssl crt /etc/ssl/www.pem alpn h3
  bind :9444 ssl crt /etc/ssl/www.pem alpn h2,http/1.1 curves X25519MLKEM768:X25519
  bind quic4@:9444 ssl crt /etc/ssl/www.pem alpn h3 curves X25519MLKEM768:X25519
  # The first of these has only HTTP/2, and the second only HTTP/1.1.
  bind :9445 ssl crt /etc/ssl/www.pem alpn h2 proto h2
  bind :9446 ssl crt /etc/ssl/www.pem alpn http/1.1
  bind :9447 ssl crt /etc/ssl/www.pem alpn h2,http/1.1 curves X25519:X25519MLKEM768
  bind :9448 ssl crt /etc/ssl/www.pem alpn h2,http/1.1 curves P-384
  server nginx 127.0.0.1:8080
END
cat >/etc/caddy/Caddyfile <<END
{
  admin off
  auto_https off
  ocsp_stapling off
}
https://www.test:7443 {
  tls /etc/ssl/www.crt /etc/ssl/www.key
  root * /var/www/html
  file_server
}
END
nginx >/dev/null 2>&1
HOME=/var/lib/caddy caddy start --config /etc/caddy/Caddyfile </dev/null >/dev/null 2>&1
haproxy -D -f /etc/haproxy/haproxy.cfg </dev/null >/dev/null
"""


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """The services end with the lab."""
    lab = testbed.Lab(tmp_path_factory)
    try:
        lab.play("playbooks/restore.yml").succeeded()
        # A service's host has its own address and perf.
        lab.play("playbooks/provision.yml -e perf=true --tags packages,link").succeeded()
        if not lab.ssh(SERVER, "ls /srv/trixie/usr/bin/caddy; true"):
            unpack = "rm -rf /srv/trixie; mkdir /srv/trixie; cd /srv/trixie; tar x --exclude=./dev/*"
            image = "mmdebstrap --variant=essential --include=nginx,haproxy,caddy,apache2,nftables,openssl trixie -"
            sh(f"set -o pipefail; {image} | ssh -F {lab.ssh_config} {SERVER} '{unpack}'").succeeded()
        lab.ssh(SERVER, "mount --rbind /dev /srv/trixie/dev; mount --rbind /proc /srv/trixie/proc")
        lab.ssh(SERVER, "chroot /srv/trixie sh -e", SETUP)
        lab.ca = lab.scratch() / "ca.pem"
        lab.ca.write_text(lab.ssh(SERVER, "chroot /srv/trixie cat /etc/ssl/www.crt"))
        yield lab
    finally:
        lab.stop()
