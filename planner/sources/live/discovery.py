"""Which API versions a cluster serves each kind in, and the pages of a kind's list."""

import re
from collections.abc import Callable, Iterator

import msgspec

from planner.kube.errors import InputError
from planner.kube.kinds import Kind, Obj
from planner.kube.objects import Access
from planner.sources.limits import LimitExceeded
from planner.sources.live.client import ApiServer, ClusterError

_BUILT_IN = re.compile(r"[a-z]*|(scheduling|node|storage|resource|networking|admissionregistration)\.k8s\.io")
_ATTEMPTS_FOR_AN_ADD_ON = 3


class _Version(msgspec.Struct, rename="camel"):
    git_version: str = ""


class _GroupVersion(msgspec.Struct):
    version: str


class _Group(msgspec.Struct):
    name: str
    versions: list[_GroupVersion] = []


class _Groups(msgspec.Struct):
    groups: list[_Group] | None = None


class _Resource(msgspec.Struct):
    name: str


class _Resources(msgspec.Struct):
    resources: list[_Resource] | None = None


class _PageMetadata(msgspec.Struct):
    next: str | None = msgspec.field(name="continue", default=None)
    remaining: int | None = msgspec.field(name="remainingItemCount", default=None)


class Page(msgspec.Struct):
    items: list[Obj] | None
    metadata: _PageMetadata = msgspec.field(default_factory=_PageMetadata)


class Discovery:
    def __init__(self, server: ApiServer) -> None:
        self.server = server
        try:
            self.server_version: str = server.get("/version", _Version).git_version[:100]
            groups = server.get("/apis", _Groups).groups or []
        except ClusterError as error:
            if error.status == 404:
                raise ClusterError(f"{server.url} is not the address of a Kubernetes API server", 404) from None
            raise
        # The server lists a group's versions best first.
        self._versions = {group.name: [f"{group.name}/{v.version}" for v in group.versions] for group in groups}
        self._versions[""] = ["v1"]
        self._plurals: dict[str, set[str] | None] = {}

    def attempt(self, kind: Kind, read: Callable[[str], None]) -> tuple[Access, str]:
        """Call `read` with each apiVersion of the kind, best first, until it succeeds. Says why a kind is unreadable.

        An add-on can be broken for good, as when its conversion webhook is gone, and the rest is still worth reading.
        """
        is_add_on = not _BUILT_IN.fullmatch(kind.group)
        why = ""
        attempts = self.server.attempts
        self.server.attempts = min(attempts, _ATTEMPTS_FOR_AN_ADD_ON) if is_add_on else attempts
        try:
            for api_version in self._versions.get(kind.group, ()):
                try:
                    if self._serves(kind, api_version):
                        read(api_version)
                        return "read", ""
                except InputError as error:
                    status = error.status if isinstance(error, ClusterError) else 0
                    if status == 403:
                        return "forbidden", ""
                    if status != 404:
                        if not is_add_on or status == 401 or isinstance(error, LimitExceeded):
                            raise
                        self.server.get("/version")  # raises if the fault is the server's, or time is up
                        why = why or str(error)
        finally:
            self.server.attempts = attempts
        return ("unreadable", why) if why else ("not-served", "")

    def _serves(self, kind: Kind, api_version: str) -> bool:
        """One group can serve different kinds in different versions."""
        if api_version not in self._plurals:
            self._plurals[api_version] = self._served_in(api_version)
        plurals = self._plurals[api_version]
        return plurals is None or kind.plural in plurals

    def _served_in(self, api_version: str) -> set[str] | None:
        """None if the server does not say; listing the kind will then tell."""
        try:
            return {entry.name for entry in self.server.get(_root(api_version), _Resources).resources or ()}
        except ClusterError as error:
            if error.status in (403, 404):
                return None
            raise

    def pages(self, kind: Kind, api_version: str, size: int) -> Iterator[Page]:
        token = None
        while True:
            page = self.server.get(f"{_root(api_version)}/{kind.plural}", Page, limit=size, **{"continue": token})
            yield page
            if page.metadata.next and page.metadata.next == token:
                raise ClusterError(f"{self.server.url} keeps sending the same page of {kind.plural}")
            if not (token := page.metadata.next):
                return


def _root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
