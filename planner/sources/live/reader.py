"""A snapshot of a live cluster."""

from datetime import UTC, datetime
from functools import partial

from planner.kube.errors import InputError
from planner.kube.kinds import Kind, Obj
from planner.kube.objects import Access, ObjectSet, SnapshotInfo
from planner.kube.versions import show_time
from planner.sources import autoscaler_status, kueue_config
from planner.sources.command import LISTED_KINDS
from planner.sources.documents import Document
from planner.sources.files import Progress, gc_paused
from planner.sources.live import kubelets
from planner.sources.live.client import ApiServer, ClusterError
from planner.sources.live.discovery import Discovery, Page
from planner.sources.snapshots import SnapshotBuilder

PAGE_SIZE = 500
RESTARTS = 3
NOTHING_READABLE = (
    "these credentials may list nothing that Stowplan reads; bind them to the stowplan-reader ClusterRole"
)
# Rough shares of the work, for the progress bar.
_WEIGHTS = {"Pod": 60, "Node": 10, "ResourceSlice": 8, "ResourceClaim": 5, "ReplicaSet": 5}
_LISTING_SHARE = 0.9


def read_cluster(
    server: ApiServer, progress: Progress | None = None, *, kubelet_configs: bool = True, page_size: int | None = None
) -> ObjectSet:
    """Raises InputError unless every kind was read in full, is forbidden, is not served, or is a broken add-on's."""
    reader = _Reader(server, progress or (lambda fraction, text: None), page_size or PAGE_SIZE)
    with gc_paused():
        return reader.read(kubelet_configs)


class _Reader:
    def __init__(self, server: ApiServer, progress: Progress, page_size: int) -> None:
        self.server, self.progress, self.page_size = server, progress, page_size
        self.builder = SnapshotBuilder()
        self.done = 0.0
        server.on_wait = lambda reason: progress(self.done, reason)

    def read(self, kubelet_configs: bool) -> ObjectSet:
        self.progress(0, "Asking what the cluster serves")
        taken_at = show_time(datetime.now(UTC))
        discovery = Discovery(self.server)
        total = sum(_WEIGHTS.get(kind.key, 1) for kind in LISTED_KINDS)
        access: dict[str, Access] = {}
        for kind in LISTED_KINDS:
            share = _LISTING_SHARE * _WEIGHTS.get(kind.key, 1) / total
            access[kind.key], why = discovery.attempt(kind, partial(self._list_whole, discovery, kind, share))
            if why:
                self.builder.note("unreadable", why, kind.key)
            self.done += share
        if "read" not in access.values():
            raise ClusterError(NOTHING_READABLE, 403)
        if access["ClusterQueue"] == "read" and not self._read_config_maps(kueue_config.FIELD_SELECTOR):
            self.builder.note("unreadable", "Kueue's settings may not be read, so its defaults are assumed.")
        self._read_config_maps(autoscaler_status.FIELD_SELECTOR)
        if kubelet_configs:
            self._read_kubelets()
        objects = self.builder.finish()
        objects.info = SnapshotInfo(discovery.server_version, taken_at, access | objects.info.kinds)
        return objects

    def _list_whole(self, discovery: Discovery, kind: Kind, share: float, api_version: str) -> None:
        for _ in range(1 + RESTARTS):
            try:
                return self._list(discovery, kind, api_version, share)
            except InputError as error:
                self.builder.forget(kind.key)  # two halves of a list are never joined
                if not isinstance(error, ClusterError) or error.status != 410:
                    raise
        message = f"the list of {kind.plural} expired (410 Gone) before its last page, {1 + RESTARTS} times"
        raise ClusterError(message, 410)

    def _list(self, discovery: Discovery, kind: Kind, api_version: str, share: float) -> None:
        count = 0
        for page in discovery.pages(kind, api_version, self.page_size):
            for item in page.items or ():
                self._add({"apiVersion": api_version, "kind": kind.name} | item)
                count += 1
            part = count / (count + max(page.metadata.remaining or 0, 0)) if count else 1
            self.progress(self.done + share * part, f"Read {count:,} {kind.plural}" if count else "Reading")

    def _add(self, obj: Obj) -> None:
        self.builder.add(Document(obj, self.server.url, lambda path: None))

    def _read_config_maps(self, selector: str) -> bool:
        """Those of one name. False if they may not be read."""
        try:
            page = self.server.get("/api/v1/configmaps", Page, fieldSelector=selector)
        except ClusterError as error:
            if error.status not in (403, 404):
                raise
            return False
        for item in page.items or ():
            self._add({"apiVersion": "v1", "kind": "ConfigMap"} | item)
        return True

    def _read_kubelets(self) -> None:
        nodes = kubelets.answering(self.builder.objects.of("Node"))
        if not nodes:
            return
        failed = []
        for number, (node, result) in enumerate(zip(nodes, kubelets.read_all(self.server, nodes), strict=False)):
            self.progress(self.done + (1 - self.done) * number / len(nodes), "Reading kubelet configuration")
            if not isinstance(result, ClusterError):
                self._add(result)
            elif number or result.status != 403:  # not being allowed at all is the usual case, and no fault
                failed.append(f"{node}: {result.message}")
        if failed:
            message = f"The kubelet configuration of {len(failed):,} of {len(nodes):,} nodes is unknown. {failed[0]}"
            self.builder.note("kubelet-config", message)
