"""Kubeconfig files: merged as kubectl merges them, down to the cluster and the user of one context."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from planner.kube.errors import InputError
from planner.sources.live.endpoint import Endpoint, as_pem
from planner.sources.text import decode
from planner.sources.yaml_loader import Loader

KUBECONFIG_BYTES = 2**20
_SORTS = ("cluster", "user", "context")
_PATHS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_MOUNT_IT = "Only a kubeconfig that the operator mounts on the server may"
_FLATTEN = f"refers to a file. {_MOUNT_IT}; `kubectl config view --minify --flatten` writes one that does not"
_IMPERSONATION = f"impersonates another user. {_MOUNT_IT}; or use that user's own token"
_REFUSED = {
    "exec": f"runs an exec plugin. {_MOUNT_IT}; or use a service account's token",
    "auth-provider": f"uses an auth provider. {_MOUNT_IT}; or use a service account's token",
    "proxy-url": f"goes through a proxy. {_MOUNT_IT}",
    **dict.fromkeys(_PATHS, _FLATTEN),
    **dict.fromkeys(("as", "as-uid", "as-groups", "as-user-extra"), _IMPERSONATION),
    "password": "uses a password, which Kubernetes no longer accepts; use a token or a client certificate",
}

Entry = dict[str, Any]


class KubeContext(NamedTuple):
    name: str
    cluster: Entry
    user: Entry
    namespace: str = ""

    def endpoint(self) -> Endpoint:
        """From the values that are written in the file itself."""
        return Endpoint(
            server=text(self.cluster, "server").rstrip("/"),
            ca=as_pem(text(self.cluster, "certificate-authority-data")),
            token=text(self.user, "token").strip(),
            certificate=as_pem(text(self.user, "client-certificate-data")),
            key=as_pem(text(self.user, "client-key-data")),
            tls_name=text(self.cluster, "tls-server-name"),
            insecure=self.cluster.get("insecure-skip-tls-verify") is True,
        )


class Kubeconfig:
    """The first file to name a cluster, a user, a context or the current context decides it."""

    def __init__(self) -> None:
        self.current = ""
        self.entries: dict[str, dict[str, Entry]] = {sort: {} for sort in _SORTS}

    def add(self, content: bytes, folder: Path | None = None) -> None:
        """Paths in the file are relative to `folder`."""
        config = _parse(content)
        self.current = self.current or text(config, "current-context")
        for sort in _SORTS:
            listed = config.get(f"{sort}s")
            named = [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []
            own: dict[str, Entry] = {}
            for item in named:
                name = str(item.get("name") or "")
                entry = item.get(sort) if isinstance(item.get(sort), dict) else {}
                if name in own:
                    raise InputError(f"two {sort}s are named {name!r:.80}")
                own[name] = _anchored(entry or {}, folder) if folder else entry or {}
            self.entries[sort] = own | self.entries[sort]

    def context(self, name: str = "") -> KubeContext:
        name = name or self.current
        chosen = self._named("context", name)
        user = self._named("user", str(chosen["user"])) if chosen.get("user") else {}
        cluster = self._named("cluster", str(chosen.get("cluster") or ""))
        return KubeContext(name, cluster, user, text(chosen, "namespace"))

    def _named(self, sort: str, name: str) -> Entry:
        if name and name in self.entries[sort]:
            return self.entries[sort][name]
        names = ", ".join(f"{known:.80}" for known in list(self.entries[sort])[:20]) or "none"
        problem = f"there is no {sort} named {name!r:.80}" if name else f"no {sort} is chosen"
        raise InputError(f"{problem}; the file has: {names}")


def default_files() -> list[Path]:
    listed = os.environ.get("KUBECONFIG") or "~/.kube/config"
    return [Path(os.path.expanduser(name)) for name in listed.split(os.pathsep) if name]


def merged(paths: Sequence[Path]) -> Kubeconfig:
    """A file that is empty, or not there, adds nothing."""
    config = Kubeconfig()
    for path in paths:
        try:
            config.add(path.read_bytes(), path.absolute().parent)
        except FileNotFoundError:
            continue
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}", source=str(path)) from None
        except InputError as error:
            raise error.within(source=str(path)) from None
    return config


def from_kubeconfig(content: bytes, context: str = "") -> Endpoint:
    """One context of a kubeconfig that a user of the server supplied. It may name no file and run no program."""
    try:
        if len(content) > KUBECONFIG_BYTES:
            raise InputError("the file is over the limit for a kubeconfig (1 MiB)")
        config = Kubeconfig()
        config.add(content)
        if not config.entries["cluster"]:
            raise InputError("this is not a kubeconfig: it lists no clusters")
        names = list(config.entries["context"])
        chosen = config.context(context or config.current or (names[0] if len(names) == 1 else ""))
        for sort, entry in (("user", chosen.user), ("cluster", chosen.cluster)):
            for key, reason in _REFUSED.items():
                if entry.get(key):
                    raise InputError(f"the {sort} of context {chosen.name!r:.80} has `{key}`, so it {reason}")
        endpoint = chosen.endpoint()
        endpoint.check()
    except InputError as error:
        raise InputError(error.message, field="kubeconfig") from None
    return endpoint


def text(entry: Entry, key: str) -> str:
    value = entry.get(key) or ""
    if not isinstance(value, str):
        raise InputError(f"`{key}` must be text")
    if value in ("REDACTED", "DATA+OMITTED"):
        raise InputError(f"`{key}` has been blanked out; run `kubectl config view --minify --flatten` to keep it")
    return value


def _parse(content: bytes) -> Entry:
    try:
        documents = [document for document in Loader().load(decode(content)) if document is not None]
    except InputError as error:
        # The parser's own message could quote a credential.
        raise InputError(f"line {error.line} is not valid YAML") from None
    if len(documents) > 1 or not all(isinstance(document, dict) for document in documents):
        raise InputError("this is not a kubeconfig, which is one YAML map")
    return documents[0] if documents else {}


def _anchored(entry: Entry, folder: Path) -> Entry:
    entry = entry | {key: str(folder / entry[key]) for key in _PATHS if text(entry, key)}
    plugin = entry.get("exec")
    if isinstance(plugin, dict) and os.sep in text(plugin, "command"):  # a bare name is looked up in PATH
        entry["exec"] = plugin | {"command": str(folder / plugin["command"])}
    return entry
