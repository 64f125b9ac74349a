"""The kubelet's pod-resources socket."""

from pathlib import Path

from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.sources.topology import wire
from planner.sources.topology.files import MOST_BYTES

_CALLS = {"podResources": ("List", wire.LIST), "allocatable": ("GetAllocatableResources", wire.ALLOCATABLE)}


def ask_kubelet(socket: Path, timeout: float) -> Obj:
    """Both replies, as NodeTopology parts. A kubelet that lacks GetAllocatableResources gives only the first."""
    try:
        import grpc
    except ImportError:
        raise InputError("reading the kubelet's socket needs gRPC: install stowplan[collector]") from None

    options = [
        ("grpc.max_receive_message_length", MOST_BYTES),  # a busy node's reply is larger than the default 4 MiB
        ("grpc.default_authority", "localhost"),
        ("grpc.enable_http_proxy", 0),
    ]
    replies = {}
    with grpc.insecure_channel(f"unix:{socket.absolute()}", options=options) as channel:
        for part, (method, reply) in _CALLS.items():
            decode = wire.message_class(reply).FromString
            call = channel.unary_unary(f"/v1.PodResourcesLister/{method}", response_deserializer=decode)
            try:
                replies[part] = wire.as_json(call(b"", timeout=timeout))
            except grpc.RpcError as error:
                code = error.code().name
                if part == "allocatable" and (code == "UNIMPLEMENTED" or "disabled" in (error.details() or "")):
                    continue
                raise InputError(_explained(method, code, error.details(), timeout), source=str(socket)) from None
    return replies


def _explained(method: str, code: str, details: str, timeout: float) -> str:
    if code == "UNAVAILABLE":
        cause = "permission denied" if "ermission denied" in details else "nothing listens there"
        return f"cannot reach the kubelet: {cause}. Run this as root on the node, or name the socket with --socket"
    if code == "DEADLINE_EXCEEDED":
        return f"the kubelet did not answer {method} within {timeout:g} s"
    return f"the kubelet answered {method} with {code}: {details}"
