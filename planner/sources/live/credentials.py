"""Credentials that change while a cluster is being read: an exec plugin's, a token file's, a service account's."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from planner.kube.errors import InputError

_PLUGIN_SECONDS = 300  # time for a sign-in in a browser
_REREAD_AFTER = timedelta(minutes=1)


class Credential(NamedTuple):
    authorization: str = ""  # the header's value
    certificate: str = ""
    key: str = ""
    expires: datetime | None = None


Fetch = Callable[[], Credential]


class Credentials:
    """Fetches a credential when the last one has expired or was refused, and at no other time."""

    def __init__(self, fetch: Fetch) -> None:
        self._fetch, self._lock = fetch, threading.Lock()
        self._current = fetch()

    def current(self) -> Credential:
        with self._lock:
            if self._current.expires and self._current.expires <= datetime.now(UTC):
                self._current = self._fetch()
            return self._current

    def replace(self, refused: Credential) -> bool:
        """Whether there is now another one to try."""
        with self._lock:
            if self._current is refused:
                self._current = self._fetch()
            return self._current[:3] != refused[:3]


def bearer(token: str) -> str:
    return f"Bearer {token.strip()}" if token.strip() else ""


def from_file(path: Path) -> Fetch:
    def fetch() -> Credential:
        return Credential(bearer(read_file(path)), expires=datetime.now(UTC) + _REREAD_AFTER)

    return fetch


def read_file(path: Path) -> str:
    """A token or PEM. What is not ASCII there is a comment or a byte order mark."""
    try:
        return path.read_text("ascii", errors="ignore")
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", source=str(path)) from None


def from_client(configuration: Any) -> Fetch:
    """What the `kubernetes` client keeps fresh by itself."""

    def fetch() -> Credential:
        # Releases of the client differ in the name.
        found = (configuration.get_api_key_with_prefix(name) for name in ("BearerToken", "authorization"))
        return Credential(next(filter(None, found), "").strip(), expires=datetime.now(UTC) + _REREAD_AFTER)

    return fetch


class _Variable(msgspec.Struct):
    name: str
    value: str = ""


class _Status(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: datetime | None = None


class _Reply(msgspec.Struct):
    status: _Status


class ExecPlugin(msgspec.Struct, rename="camel"):
    """A user's `exec` entry."""

    command: str
    api_version: str
    args: list[str] | None = None
    env: list[_Variable] | None = None
    install_hint: str | None = None
    interactive_mode: Literal["Never", "IfAvailable", "Always"] | None = None
    provide_cluster_info: bool | None = None

    def run(self, cluster: dict[str, Any]) -> Credential:
        try:
            status = msgspec.json.decode(self._output(cluster), type=_Reply).status
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise _failed("it did not print an ExecCredential") from None
        if not (status.token or (status.client_certificate_data and status.client_key_data)):
            raise _failed("it gave neither a token nor a certificate with its key")
        expires = status.expiration_timestamp
        return Credential(
            bearer(status.token or ""),
            status.client_certificate_data or "",
            status.client_key_data or "",
            expires.astimezone(UTC) if expires and expires.year > 1 else None,  # year 1 is Go's "never set"
        )

    def _output(self, cluster: dict[str, Any]) -> bytes:
        interactive = self.interactive_mode != "Never" and os.isatty(0)
        spec = {"interactive": interactive} | ({"cluster": cluster} if self.provide_cluster_info else {})
        request = msgspec.json.encode({"apiVersion": self.api_version, "kind": "ExecCredential", "spec": spec})
        variables = {variable.name: variable.value for variable in self.env or ()}
        try:
            done = subprocess.run(
                [self.command, *(self.args or ())],
                env={**os.environ, **variables, "KUBERNETES_EXEC_INFO": request.decode()},
                stdin=None if interactive else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=None if sys.stderr.isatty() else subprocess.PIPE,  # a person must see where to sign in
                timeout=_PLUGIN_SECONDS,
            )
        except OSError as error:
            raise _failed(f"{self.command} cannot be run: {error.strerror}. {self.install_hint or ''}") from None
        except subprocess.TimeoutExpired:
            raise _failed(f"it did not end within {_PLUGIN_SECONDS} seconds") from None
        if done.returncode:
            raise _failed(f"it exited with {done.returncode}. {(done.stderr or b'').decode(errors='replace')}")
        return done.stdout


def _failed(reason: str) -> InputError:
    return InputError(f"the kubeconfig's exec plugin failed: {reason.strip():.500}")
