"""The pod-resources API's messages, declared at run time so that no generated code is needed."""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from planner.kube.kinds import Obj

LIST, ALLOCATABLE = "ListPodResourcesResponse", "AllocatableResourcesResponse"

# Each field's number, and its type, in a list if it repeats.
_MESSAGES: dict[str, dict[str, tuple[int, str | list[str]]]] = {
    LIST: {"pod_resources": (1, ["PodResources"])},
    ALLOCATABLE: {"devices": (1, ["ContainerDevices"]), "cpu_ids": (2, ["int64"]), "memory": (3, ["ContainerMemory"])},
    "PodResources": {"name": (1, "string"), "namespace": (2, "string"), "containers": (3, ["ContainerResources"])},
    "ContainerResources": {
        "name": (1, "string"),
        "devices": (2, ["ContainerDevices"]),
        "cpu_ids": (3, ["int64"]),
        "memory": (4, ["ContainerMemory"]),
        "dynamic_resources": (5, ["DynamicResource"]),
    },
    "ContainerDevices": {
        "resource_name": (1, "string"),
        "device_ids": (2, ["string"]),
        "topology": (3, "TopologyInfo"),
    },
    "ContainerMemory": {"memory_type": (1, "string"), "size": (2, "uint64"), "topology": (3, "TopologyInfo")},
    "TopologyInfo": {"nodes": (1, ["NUMANode"])},
    "NUMANode": {"ID": (1, "int64")},
    "DynamicResource": {
        "claim_name": (2, "string"),
        "claim_namespace": (3, "string"),
        "claim_resources": (4, ["ClaimResource"]),
    },
    "ClaimResource": {
        "cdi_devices": (1, ["CDIDevice"]),
        "driver_name": (2, "string"),
        "pool_name": (3, "string"),
        "device_name": (4, "string"),
    },
    "CDIDevice": {"name": (1, "string")},
}


@cache
def _pool() -> descriptor_pool.DescriptorPool:
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="podresources.proto", package="v1", syntax="proto3")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for field_name, (number, written) in fields.items():
            kind = written if isinstance(written, str) else written[0]
            label = kinds.LABEL_OPTIONAL if isinstance(written, str) else kinds.LABEL_REPEATED
            field = message.field.add(name=field_name, number=number, label=label)
            if kind in _MESSAGES:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".v1.{kind}"
            else:
                field.type = kinds.Type.Value(f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


def message_class(name: str) -> Any:
    return message_factory.GetMessageClass(_pool().FindMessageTypeByName(f"v1.{name}"))


def as_json(message: Any) -> Obj:
    return json_format.MessageToDict(message)
