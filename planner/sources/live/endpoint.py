"""An API server and the credentials for it, as plain data that can name no file and run no program."""

import base64
import binascii
import re
import ssl
import tempfile
from typing import Any

import msgspec

from planner.kube.errors import InputError
from planner.sources.text import Text, decode

KUBECONFIG_BYTES = 2**20
_MOUNT_IT = "Only a kubeconfig that the operator mounts on the server may"
_FLATTEN = f"refers to a file. {_MOUNT_IT}; `kubectl config view --minify --flatten` writes one that does not"
_IMPERSONATION = "impersonates another user, which is not supported; use that user's own token"
_REFUSED = {
    "exec": f"runs an exec plugin. {_MOUNT_IT}; or use a service account's token",
    "auth-provider": f"uses an auth provider. {_MOUNT_IT}; or use a service account's token",
    "proxy-url": f"goes through a proxy. {_MOUNT_IT}",
    **dict.fromkeys(("certificate-authority", "client-certificate", "client-key", "tokenFile"), _FLATTEN),
    **dict.fromkeys(("as", "as-uid", "as-groups", "as-user-extra"), _IMPERSONATION),
    "password": "uses a password, which Kubernetes no longer accepts; use a token or a client certificate",
}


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
                context.load_verify_locations(cadata=self.ca)
            else:
                context.load_default_certs()
        except (ssl.SSLError, ValueError, TypeError):
            raise InputError("the CA is not a PEM certificate (-----BEGIN CERTIFICATE-----)", field="ca") from None
        if self.certificate or self.key:
            # OpenSSL takes a key only from a file, so one exists for as long as this call takes.
            with tempfile.NamedTemporaryFile() as file:
                file.write(f"{self.certificate}\n{self.key}".encode())
                file.flush()
                try:
                    context.load_cert_chain(file.name, password="")
                except ssl.SSLError:
                    message = "the client certificate and key are not a matching, unencrypted PEM pair"
                    raise InputError(message, field="kubeconfig") from None
        return context


def as_pem(text: str) -> str:
    """PEM, whether it was pasted as such or in base64 as a kubeconfig or a Secret holds it."""
    try:
        return text.strip() if "-----" in text else base64.b64decode(text).decode().strip()
    except (binascii.Error, ValueError):
        return text.strip()


def from_kubeconfig(content: bytes, context: str = "") -> Endpoint:
    """One context of a kubeconfig that a user supplied. Nothing else of the file is kept."""
    try:
        config = _load(content)
        context = context or config.get("current-context") or _only_context(config)
        chosen = _named(config, "context", context)
        cluster = _named(config, "cluster", chosen.get("cluster"))
        user = _named(config, "user", chosen["user"]) if chosen.get("user") else {}
        for sort, entry in (("user", user), ("cluster", cluster)):
            for key, reason in _REFUSED.items():
                if entry.get(key):
                    raise InputError(f"the {sort} of context {context!r:.80} has `{key}`, so it {reason}")
        endpoint = Endpoint(
            server=_text(cluster, "server").rstrip("/"),
            ca=as_pem(_text(cluster, "certificate-authority-data")),
            token=_text(user, "token").strip(),
            certificate=as_pem(_text(user, "client-certificate-data")),
            key=as_pem(_text(user, "client-key-data")),
            tls_name=_text(cluster, "tls-server-name"),
            insecure=cluster.get("insecure-skip-tls-verify") is True,
        )
        endpoint.check()
    except InputError as error:
        raise InputError(error.message, field="kubeconfig") from None
    return endpoint


def _load(content: bytes) -> dict[str, Any]:
    from planner.sources.yaml_loader import Loader

    if len(content) > KUBECONFIG_BYTES:
        raise InputError("the file is over the limit for a kubeconfig (1 MiB)")
    try:
        documents = Loader().load(decode(Text("kubeconfig", content).data[:]))
    except InputError as error:
        # The parser's own message could quote a credential.
        raise InputError(f"line {error.line} is not valid YAML") from None
    if len(documents) != 1 or not isinstance(documents[0], dict) or not documents[0].get("clusters"):
        raise InputError("this is not a kubeconfig: it lists no clusters")
    return documents[0]


def _entries(config: dict[str, Any], sort: str) -> list[dict[str, Any]]:
    entries = config.get(f"{sort}s")
    return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []


def _only_context(config: dict[str, Any]) -> Any:
    entries = _entries(config, "context")
    return entries[0].get("name") if len(entries) == 1 else ""


def _named(config: dict[str, Any], sort: str, name: object) -> dict[str, Any]:
    entries = _entries(config, sort)
    for entry in entries:
        if entry.get("name") == name and isinstance(entry.get(sort), dict):
            return entry[sort]
    names = ", ".join(f"{entry.get('name')!s:.80}" for entry in entries[:20]) or "none"
    problem = f"there is no {sort} named {name!r:.80}" if name else f"no {sort} is chosen"
    raise InputError(f"{problem}; the file has: {names}")


def _text(entry: dict[str, Any], key: str) -> str:
    value = entry.get(key) or ""
    if not isinstance(value, str):
        raise InputError(f"`{key}` must be text")
    if value in ("REDACTED", "DATA+OMITTED"):
        raise InputError(f"`{key}` has been blanked out; run `kubectl config view --minify --flatten` to keep it")
    return value
