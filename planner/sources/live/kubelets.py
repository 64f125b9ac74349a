"""Each kubelet's resource manager settings, through the API server's node proxy, where RBAC allows it."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from planner.kube.kinds import Obj, dig, name_of
from planner.kube.written import node_topology
from planner.sources.live.client import CONNECTIONS, ApiServer, ClusterError

SECONDS_EACH = 5
SECONDS_IN_ALL = 120
# The rest of a kubelet's configuration can hold credentials.
_KEPT = (
    *("cpuManagerPolicy", "cpuManagerPolicyOptions", "memoryManagerPolicy", "reservedMemory", "reservedSystemCPUs"),
    *("topologyManagerPolicy", "topologyManagerPolicyOptions", "topologyManagerScope"),
    *("kubeReserved", "systemReserved", "evictionHard", "featureGates"),
)


def read_one(server: ApiServer, node: str) -> Obj:
    """A NodeTopology that holds only `kubeletConfig`."""
    answer = server.get_once(f"/api/v1/nodes/{quote(node, safe='')}/proxy/configz", dict, SECONDS_EACH)
    config = answer.get("kubeletconfig")
    if not isinstance(config, dict):
        raise ClusterError("its answer holds no kubelet configuration")
    kept = {key: config[key] for key in _KEPT if config.get(key) is not None}
    return node_topology(node, kubeletConfig=kept)


def read_all(server: ApiServer, nodes: list[str]) -> Iterator[Obj | ClusterError]:
    """One result for each node, in order. A 403 from the first is the only result: the rest would say the same."""
    deadline = time.monotonic() + SECONDS_IN_ALL

    def read(node: str) -> Obj | ClusterError:
        if time.monotonic() > deadline:
            return ClusterError(f"the {SECONDS_IN_ALL} seconds for reading kubelets ran out")
        try:
            return read_one(server, node)
        except ClusterError as error:
            return error

    yield (first := read(nodes[0]))
    if isinstance(first, ClusterError) and first.status == 403:
        return
    pool = ThreadPoolExecutor(CONNECTIONS)
    try:
        yield from pool.map(read, nodes[1:])
    finally:
        pool.shutdown(cancel_futures=True)


def answering(nodes: list[Obj]) -> list[str]:
    """The nodes whose kubelet has not gone silent."""
    silent = {"type": "Ready", "status": "Unknown"}.items()
    return [name_of(n) for n in nodes if not any(silent <= c.items() for c in dig(n, "status", "conditions") or ())]
