"""The kubelet's pod-resources socket and its configuration files."""

from collections.abc import Sequence
from pathlib import Path

from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.sources.topology import wire
from planner.sources.topology.files import MOST_BYTES, documents, file_text, kubelet_settings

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


def read_settings(paths: Sequence[Path]) -> Obj:
    """Later files override earlier ones. A folder stands for its *.conf drop-ins, in the kubelet's order."""
    settings: Obj = {}
    for path in (file for given in paths for file in (sorted(given.rglob("*.conf")) if given.is_dir() else [given])):
        try:
            found = [kubelet_settings(value) for value in documents(file_text(str(path), path.read_bytes()))]
        except OSError as error:
            raise InputError(f"cannot read it: {error.strerror}", source=str(path)) from None
        except InputError as error:
            raise error.within(source=str(path)) from None
        if not found or found[0] is None:
            raise InputError("expected a KubeletConfiguration, or the reply of /configz", source=str(path))
        for key, value in found[0].items():
            both_maps = isinstance(value, dict) and isinstance(settings.get(key), dict)
            settings[key] = settings[key] | value if both_maps else value
    return settings
