"""The few gRPC messages the recorder exchanges with a kubelet, as name=number:type ([type] repeats).

Field numbers are those of k8s.io/cri-api and k8s.io/kubelet at v0.34. Enums are declared as int32.
"""

from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

POD_RESOURCES = {
    "AllocatableResources": "devices=1:[ContainerDevices] cpu_ids=2:[int64] memory=3:[ContainerMemory]",
    "PodResourcesList": "pod_resources=1:[PodResources]",
    "PodResources": "name=1:string namespace=2:string containers=3:[ContainerResources]",
    "ContainerResources": "name=1:string devices=2:[ContainerDevices] cpu_ids=3:[int64] memory=4:[ContainerMemory]",
    "ContainerDevices": "resource_name=1:string device_ids=2:[string] topology=3:Topology",
    "ContainerMemory": "memory_type=1:string size=2:uint64 topology=3:Topology",
    "Topology": "nodes=1:[NumaNode]",
    "NumaNode": "ID=1:int64",
}
DEVICE_PLUGIN = {
    "Registration": "version=1:string endpoint=2:string resource_name=3:string",
    "DeviceList": "devices=1:[Device]",
    "Device": "ID=1:string health=2:string topology=3:Topology",
    "Allocation": "containers=1:[Empty]",
}
RUNTIME = {
    "Id": "id=1:string",
    "Label": "key=1:string value=2:string",
    "State": "state=1:int32",
    "Version": "version=1:string runtime_name=2:string runtime_version=3:string runtime_api_version=4:string",
    "StatusReply": "status=1:Conditions",
    "Conditions": "conditions=1:[Condition]",
    "Condition": "type=1:string status=2:bool",
    "ConfigReply": "linux=1:LinuxConfig",
    "LinuxConfig": "cgroup_driver=1:int32",
    "RunSandbox": "config=1:SandboxConfig",
    "SandboxConfig": "metadata=1:bytes labels=6:[Label] annotations=7:[Label]",
    "SandboxQuery": "filter=1:SandboxFilter",
    "SandboxFilter": "id=1:string state=2:State label_selector=3:[Label]",
    "SandboxList": "items=1:[Sandbox]",
    "Sandbox": "id=1:string metadata=2:bytes state=3:int32 created_at=4:int64 labels=5:[Label] annotations=6:[Label]",
    "SandboxReply": "status=1:SandboxStatus",
    "SandboxStatus": "id=1:string metadata=2:bytes state=3:int32 created_at=4:int64 network=5:Network "
    "labels=7:[Label] annotations=8:[Label]",
    "Network": "ip=1:string",
    "CreateContainer": "pod_sandbox_id=1:string config=2:ContainerConfig",
    "ContainerConfig": "metadata=1:bytes image=2:bytes command=3:[string] labels=9:[Label] annotations=10:[Label]",
    "ContainerQuery": "filter=1:ContainerFilter",
    "ContainerFilter": "id=1:string state=2:State pod_sandbox_id=3:string label_selector=4:[Label]",
    "ContainerList": "items=1:[Container]",
    "Container": "id=1:string pod_sandbox_id=2:string metadata=3:bytes image=4:bytes image_ref=5:string state=6:int32 "
    "created_at=7:int64 labels=8:[Label] annotations=9:[Label]",
    "ContainerReply": "status=1:ContainerStatus",
    "ContainerStatus": "id=1:string metadata=2:bytes state=3:int32 created_at=4:int64 started_at=5:int64 "
    "finished_at=6:int64 image=8:bytes image_ref=9:string labels=12:[Label] annotations=13:[Label] "
    "log_path=15:string",
    "ImageReply": "image=1:Image",
    "Image": "id=1:string size=4:uint64",
    "FilesystemList": "image_filesystems=1:[Filesystem]",
    "Filesystem": "timestamp=1:int64 fs_id=2:Id used_bytes=3:Empty inodes_used=4:Empty",
}


def _declare(messages):
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="wire.proto", syntax="proto3")
    for name, fields in messages.items():
        declared = file.message_type.add(name=name)
        for text in fields.split():
            field_name, number, kind = text.replace("=", ":").split(":")
            label = field.LABEL_REPEATED if kind.startswith("[") else field.LABEL_OPTIONAL
            added, kind = declared.field.add(name=field_name, number=int(number), label=label), kind.strip("[]")
            if kind in messages:
                added.type, added.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                added.type = field.Type.Value(f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in messages}


MESSAGES = _declare({"Empty": "", **POD_RESOURCES, **DEVICE_PLUGIN, **RUNTIME})


def encode(kind, values):
    """Serialize those of `values` that the message has a field for."""
    fields = MESSAGES[kind].DESCRIPTOR.fields_by_name
    return MESSAGES[kind](**{name: value for name, value in values.items() if name in fields}).SerializeToString()


def only(kind, values):
    return MESSAGES[kind].FromString(encode(kind, values))


def connect(socket):
    return grpc.insecure_channel(f"unix:{socket}", options=[("grpc.default_authority", "localhost")])


def call(channel, method, request=b"", reply="Empty"):
    """One call, once the server is there. The reply comes in protobuf's JSON mapping."""
    data = channel.unary_unary(method)(request, timeout=120, wait_for_ready=True)
    return json_format.MessageToDict(MESSAGES[reply].FromString(data))


def unary(request, reply, function):
    def handle(message, context):
        try:
            return encode(reply, function(message) or {})
        except KeyError as missing:
            return context.abort(grpc.StatusCode.NOT_FOUND, str(missing))

    return grpc.unary_unary_rpc_method_handler(handle, MESSAGES[request].FromString)


def serve(socket, services):
    """Serve {service: {method: handler}} on a Unix socket."""
    server = grpc.server(ThreadPoolExecutor(4))
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(*item) for item in services.items()])
    server.add_insecure_port(f"unix:{socket}")
    server.start()
    return server
