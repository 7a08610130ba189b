"""Sends a night's verdict by mail and to a webhook. No message of this module has the password or the webhook's URL."""

from __future__ import annotations

import contextlib
import html
import http.client
import json
import re
import smtplib
import ssl
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from email.message import EmailMessage
from email.utils import formatdate, getaddresses, make_msgid, parseaddr
from typing import Any
from urllib.error import HTTPError, URLError

from ansible.module_utils.urls import open_url

from ..module_utils.model.errors import UserError

_PATIENCE_SECONDS = 30
_EVERYONE = re.compile(r"@(?=(?:all|channel|everyone|here)\b)", re.IGNORECASE)


@dataclass(frozen=True)
class Mail:
    """Sends a mail. community.general.mail verifies no certificate, so anyone on the path could get the password."""

    to: Sequence[str]
    sender: str
    host: str
    port: int
    username: str
    password: str

    def check(self) -> None:
        if bool(self.username) != bool(self.password):
            raise UserError("give both nightly_mail_username and nightly_mail_password, or neither.")
        if not (self.username + self.password).isascii():
            raise UserError("nightly_mail_username and nightly_mail_password can have only ASCII characters.")
        if re.search(r"[\r\n]", "".join([self.sender, *self.to]).strip()):
            raise UserError("an address in nightly_mail_to or nightly_mail_from has a line break. Remove it.")

    def send(self, verdict: Mapping[str, Any]) -> None:
        self.check()
        recipients = [address for __, address in getaddresses(list(self.to))]
        server = f"{self.host}:{self.port}"
        try:
            message = self._message(verdict)
            with contextlib.closing(self._connect()) as smtp:
                self._secure(smtp)
                if self.password:
                    smtp.login(self.username, self.password)
                refused = smtp.send_message(message, parseaddr(self.sender)[1], recipients)
                # The mail has been accepted, even if the server fails to say goodbye.
                with contextlib.suppress(OSError):
                    smtp.quit()
        except ssl.SSLCertVerificationError as error:
            raise UserError(
                f"the certificate of {server} is not trusted ({error.verify_message}), so it did not get the password. "
                "Give nightly_mail_host as the certificate names it, and a private CA's file in SSL_CERT_FILE."
            ) from None
        except smtplib.SMTPAuthenticationError:
            raise UserError(f"{server} refused the login. Check nightly_mail_username and its password.") from None
        except (OSError, ValueError) as error:
            raise UserError(f"{server}: {error}. Check nightly_mail_host, its port and its login.") from None
        if refused:
            raise UserError(f"{server} refused {', '.join(refused)}. Check nightly_mail_to.")

    def _message(self, verdict: Mapping[str, Any]) -> EmailMessage:
        message = EmailMessage()
        message["From"] = self.sender.strip()
        message["To"] = ", ".join(address.strip() for address in self.to)
        # The library decodes what looks like an encoded word, in which a build's log could hide a line break.
        message["Subject"] = " ".join(f"quiclab: {verdict['headline']}".replace("=?", "= ?").split())
        message["Date"] = formatdate(localtime=True)
        message["Message-ID"] = make_msgid(domain="quiclab")
        message.set_content(str(verdict["text"]), cte="quoted-printable")
        return message

    def _context(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        # Without a login, any encryption is better than none, and a local relay usually signs its own certificate.
        if not self.password:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        return context

    def _connect(self) -> smtplib.SMTP:
        """Connect with TLS, as port 465 expects, or else in plain text."""
        try:
            return smtplib.SMTP_SSL(self.host, self.port, timeout=_PATIENCE_SECONDS, context=self._context())
        except ssl.SSLCertVerificationError:
            raise
        except OSError:
            return smtplib.SMTP(self.host, self.port, timeout=_PATIENCE_SECONDS)

    def _secure(self, smtp: smtplib.SMTP) -> None:
        if isinstance(smtp, smtplib.SMTP_SSL):
            return
        smtp.ehlo_or_helo_if_needed()
        if smtp.has_extn("starttls"):
            smtp.starttls(context=self._context())
        elif self.password:
            raise UserError(
                f"{self.host}:{self.port} offers no STARTTLS, so it did not get the password. "
                "Give a nightly_mail_port with TLS, such as 587 or 465, or leave the login out."
            )


@dataclass(frozen=True)
class Webhook:
    url: str

    def check(self) -> None:
        if not re.fullmatch(r"(?i)https?://\S+", self.url.strip()):
            raise UserError("nightly_webhook is not a URL that begins with https:// or http://.")

    def send(self, verdict: Mapping[str, Any]) -> None:
        self.check()
        try:
            open_url(
                self.url.strip(),
                method="POST",
                data=json.dumps({**verdict, "text": for_chat(verdict["text"])}),
                headers={"Content-Type": "application/json"},
                follow_redirects="none",
                timeout=_PATIENCE_SECONDS,
            ).close()
        except HTTPError as error:
            raise UserError(f"it answered with the status {error.code}. Check nightly_webhook.") from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            # The library's own text may quote the URL.
            cause = error.reason if isinstance(error, URLError) else error
            why = getattr(cause, "strerror", None) or type(cause).__name__
            raise UserError(f"{why}. Check nightly_webhook.") from None


def for_chat(text: str) -> str:
    """Escape the text, because Slack reads `<...>` as a link, and other chats notify everybody at an `@channel`."""
    return _EVERYONE.sub("@\N{ZERO WIDTH SPACE}", html.escape(text, quote=False))
