"""Mail and the webhook, against small servers on loopback."""

import base64
import contextlib
import email
import email.policy
import json
import socketserver
import ssl
import subprocess
import threading

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils.notifications import Mail, Webhook

VERDICT = {"headline": "Regression: a.", "text": "a & b <!channel> <https://example.org|c> @here -e @file\n.\nä"}
LOGIN = base64.b64encode(b"\0me\0s3cret")


class Smtp(socketserver.BaseRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError):
            if self.server.tls == "implicit":
                self.request = self.server.context.wrap_socket(self.request, server_side=True)
            self.request.sendall(b"220 ready\r\n")
            self.converse()
        self.request.close()

    def converse(self):
        with self.request.makefile("rb") as lines:
            for line in lines:
                self.server.heard += line
                word, reply = line[:4].upper(), b"250 ok"
                if word == b"STAR":
                    self.request.sendall(b"220 go on\r\n")
                    self.request = self.server.context.wrap_socket(self.request, server_side=True)
                    self.converse()
                    return
                if word == b"EHLO":
                    offer = b"250-STARTTLS\r\n" if self.server.tls == "starttls" else b""
                    reply = b"250-mock\r\n" + offer + b"250 AUTH PLAIN"
                elif word == b"AUTH":
                    reply = b"235 welcome"
                elif word == b"DATA":
                    self.request.sendall(b"354 go on\r\n")
                    content = b"".join(iter(lines.readline, b".\r\n")).replace(b"\n..", b"\n.")
                    self.server.messages.append(email.message_from_bytes(content, policy=email.policy.default))
                self.request.sendall(reply + b"\r\n")


class Http(socketserver.StreamRequestHandler):
    def handle(self):
        head = b"".join(iter(self.rfile.readline, b"\r\n")).decode().lower()
        self.server.messages.append(json.loads(self.rfile.read(int(head.partition("content-length:")[2].split()[0]))))
        self.wfile.write(self.server.reply + b"\r\nContent-Length: 0\r\n\r\n")


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("mail") / "server.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=mock -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", path, "-out", path], check=True, capture_output=True)
    return path


@pytest.fixture
def serve(certificate, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with contextlib.ExitStack() as stack:

        def start(handler, **settings):
            server = stack.enter_context(socketserver.TCPServer(("127.0.0.1", 0), handler))
            vars(server).update(settings, heard=b"", messages=[], port=server.server_address[1])
            server.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            server.context.load_cert_chain(certificate)
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield start


def mail(server, host="127.0.0.1", login=("me", "s3cret")):
    return Mail(["Ops <ops@example.org>"], "quiclab", host, server.port, *login)


@pytest.mark.parametrize(
    ("tls", "host", "trusted", "phrase"),
    [
        (None, "127.0.0.1", True, "offers no STARTTLS"),
        ("starttls", "127.0.0.1", False, "is not trusted"),
        ("implicit", "127.0.0.1", False, "is not trusted"),
        ("starttls", "localhost", True, "is not trusted"),
    ],
)
def test_the_password_goes_to_no_server_that_is_not_verified(
    serve, certificate, monkeypatch, tls, host, trusted, phrase
):
    if trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    server = serve(Smtp, tls=tls)
    with pytest.raises(UserError, match=phrase):
        mail(server, host).send(VERDICT)
    assert b"AUTH" not in server.heard
    assert server.messages == []


@pytest.mark.parametrize("tls", ["starttls", "implicit"])
def test_a_verified_server_gets_the_login_and_the_mail(serve, certificate, monkeypatch, tls):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    server = serve(Smtp, tls=tls)
    mail(server).send(VERDICT)
    assert LOGIN in server.heard
    assert server.messages[0].get_content().splitlines() == VERDICT["text"].splitlines()


@pytest.mark.parametrize("tls", [None, "starttls", "implicit"])
def test_a_mail_without_a_login_goes_to_any_server(serve, tls):
    server = serve(Smtp, tls=tls)
    mail(server, login=("", "")).send(VERDICT)
    assert server.messages[0]["Subject"] == "quiclab: Regression: a."
    assert b"TO:<ops@example.org>" in server.heard.replace(b"to:", b"TO:")


@pytest.mark.parametrize("headline", ["a\r\nBcc: b@example.org", "=?utf-8?q?a=0ABcc:_b@example.org?="])
def test_a_headline_adds_no_header(serve, headline):
    server = serve(Smtp, tls=None)
    mail(server, login=("", "")).send({**VERDICT, "headline": headline})
    assert "Bcc" not in server.messages[0]
    assert "b@example.org" in server.messages[0]["Subject"]


def test_a_webhooks_text_is_no_markup(serve):
    server = serve(Http, reply=b"HTTP/1.1 204 No Content")
    Webhook(f"http://127.0.0.1:{server.port}/s3cret").send(VERDICT)
    text = "a &amp; b &lt;!channel&gt; &lt;https://example.org|c&gt; @\u200bhere -e @file\n.\nä"
    assert server.messages == [{**VERDICT, "text": text}]


@pytest.mark.parametrize(
    ("url", "reply", "phrase"),
    [
        ("http://127.0.0.1:{}/s3cret", b"HTTP/1.1 404 No s3cret", "status 404"),
        ("http://127.0.0.1:{}/s3cret", b"HTTP/1.1 302 Found\r\nLocation: /other", "status 302"),
        ("http://127.0.0.1:{}/s3cret", b"s3cret", "BadStatusLine"),
        ("http://127.0.0.1:s3cret/", b"", "Check nightly_webhook"),
        ("127.0.0.1/s3cret", b"", "not a URL"),
    ],
)
def test_a_webhooks_failure_is_explained_without_its_url(serve, url, reply, phrase):
    with pytest.raises(UserError, match=phrase) as raised:
        Webhook(url.format(serve(Http, reply=reply).port)).send(VERDICT)
    assert "s3cret" not in str(raised.value)
