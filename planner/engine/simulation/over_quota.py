"""The pods that a ResourceQuota refused. Their controllers go on trying to create them."""

from collections.abc import Iterator

from planner.engine.admission.quota import Quotas
from planner.engine.scheduler.queue import Entry
from planner.kube.objects import Key
from planner.kube.pods import Pod


class OverQuota:
    def __init__(self, quotas: Quotas) -> None:
        self._quotas = quotas
        self._waiting: dict[str, dict[Key, Entry]] = {}  # by namespace
        self._freed: dict[str, None] = {}

    def add(self, entry: Entry) -> None:
        self._waiting.setdefault(entry.pod.namespace, {})[entry.pod.key] = entry

    def discard(self, pod: Pod) -> None:
        self._waiting.get(pod.namespace, {}).pop(pod.key, None)

    def freed(self, namespace: str) -> None:
        """Its quotas may have more room now."""
        self._freed[namespace] = None

    def admit(self) -> Iterator[Entry]:
        """Charge those that are now within their quotas, and give each."""
        freed, self._freed = self._freed, {}
        for namespace in freed:
            waiting = self._waiting.get(namespace, {})
            refused = set()
            for key, entry in list(waiting.items()):
                if entry.pod.shape in refused or self._quotas.charge(entry.pod):
                    refused.add(entry.pod.shape)
                    continue
                del waiting[key]
                entry.refused, entry.over_quota = None, ""
                yield entry
