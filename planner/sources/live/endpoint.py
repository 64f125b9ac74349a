"""An API server and the credentials for it, as plain data that can name no file and run no program."""

import base64
import binascii
import re
import ssl
import tempfile

import msgspec

from planner.kube.errors import InputError


class Endpoint(msgspec.Struct, frozen=True):
    server: str
    ca: str = ""  # PEM, as are the certificate and the key. Empty: trust the system's authorities
    token: str = ""
    certificate: str = ""
    key: str = ""
    tls_name: str = ""
    insecure: bool = False

    def __repr__(self) -> str:
        return f"Endpoint({self.server!r})"  # never the credentials

    def check(self) -> None:
        if not re.fullmatch(r"[!-~]*", self.token):
            raise InputError("the token holds a space or a line break; paste the token alone", field="token")
        if not re.fullmatch(r"[-\w.:]*", self.tls_name, re.A):
            raise InputError("tls-server-name is not a host name", field="kubeconfig")
        self.tls_context()

    def tls_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # as kubectl, trust an intermediate that is given
        if self.insecure:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        try:
            if self.ca:
                context.load_verify_locations(cadata=self.ca.encode("ascii", "ignore").decode())
            else:
                context.load_default_certs()
        except (ssl.SSLError, ValueError, TypeError):
            raise InputError("the CA is not a PEM certificate (-----BEGIN CERTIFICATE-----)", field="ca") from None
        if self.certificate or self.key:
            load_certificate(context, self.certificate, self.key)
        return context


def load_certificate(context: ssl.SSLContext, certificate: str, key: str) -> None:
    # OpenSSL takes a key only from a file, so one exists for as long as this call takes.
    with tempfile.NamedTemporaryFile() as file:
        file.write(f"{certificate}\n{key}".encode())
        file.flush()
        try:
            context.load_cert_chain(file.name, password="")
        except ssl.SSLError:
            message = "the client certificate and key are not a matching, unencrypted PEM pair"
            raise InputError(message, field="kubeconfig") from None


def as_pem(text: str) -> str:
    """PEM, whether it was pasted as such or in base64 as a kubeconfig or a Secret holds it."""
    try:
        return text.strip() if "-----" in text else base64.b64decode(text).decode().strip()
    except (binascii.Error, ValueError):
        return text.strip()
