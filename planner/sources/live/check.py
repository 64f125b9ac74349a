"""A connection test: what an import would be able to read, for one small request for each kind."""

from typing import Literal

import msgspec

from planner.kube.kinds import Kind, name_of
from planner.kube.objects import Access
from planner.sources.command import LISTED_KINDS
from planner.sources.live import kubelets
from planner.sources.live.client import ApiServer, ClusterError
from planner.sources.live.discovery import Discovery, Page
from planner.sources.live.reader import NOTHING_READABLE

SECONDS = 25

KubeletAccess = Literal["read", "forbidden", "unreachable", "not-tried"]


class KindCheck(msgspec.Struct):
    kind: str
    access: Access
    api_version: str = ""
    count: int | None = None  # None where the server does not say
    reason: str = ""  # why it is unreadable


class ConnectionCheck(msgspec.Struct):
    server: str
    server_version: str
    kinds: list[KindCheck]
    kubelet_config: KubeletAccess


def check_connection(server: ApiServer, *, kubelet_configs: bool = True) -> ConnectionCheck:
    """Raises InputError where an import would fail. Someone is waiting, so it is not patient."""
    server.allow(SECONDS)
    server.attempts = 2
    discovery = Discovery(server)
    found = {kind.key: _first_page(discovery, kind) for kind in LISTED_KINDS}
    if not any(page for _, page in found.values()):
        raise ClusterError(NOTHING_READABLE, 403)
    nodes = found["Node"][1]
    kubelet: KubeletAccess = "not-tried"
    if kubelet_configs and nodes and nodes.items:
        try:
            kubelets.read_one(server, name_of(nodes.items[0]))
            kubelet = "read"
        except ClusterError as error:
            kubelet = "forbidden" if error.status == 403 else "unreachable"
    return ConnectionCheck(server.url, discovery.server_version, [check for check, _ in found.values()], kubelet)


def _first_page(discovery: Discovery, kind: Kind) -> tuple[KindCheck, Page | None]:
    check = KindCheck(kind.key, "read")
    pages = []

    def read(api_version: str) -> None:
        check.api_version = api_version
        pages.append(page := next(discovery.pages(kind, api_version, 1)))
        rest = page.metadata.remaining if page.metadata.next else 0
        check.count = None if rest is None else len(page.items or ()) + rest

    check.access, check.reason = discovery.attempt(kind, read)
    return check, pages[0] if pages else None
