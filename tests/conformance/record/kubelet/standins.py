"""A container runtime that runs nothing, and device plugins with no hardware behind them."""

import threading
import time
import uuid

import grpc
import wire
from wire import only, unary

SANDBOX_READY, SANDBOX_STOPPED = 0, 1
CREATED, RUNNING, EXITED = 0, 1, 2
CGROUPFS = 1
FINISHES_AT_ONCE = ["true"]  # A container with this command exits with 0. Any other runs until it is stopped.


class Runtime:
    """Remembers the sandboxes and containers the kubelet asks for."""

    def __init__(self):
        self.sandboxes, self.containers = {}, {}

    def serve(self, socket):
        nothing = unary("Empty", "Empty", lambda _: None)
        version = {
            "version": "0.1.0",
            "runtime_name": "stand-in",
            "runtime_version": "1.0.0",
            "runtime_api_version": "v1",
        }
        ready = {"conditions": [{"type": kind, "status": True} for kind in ("RuntimeReady", "NetworkReady")]}
        unused = {"timestamp": time.time_ns(), "fs_id": {"id": "/var/lib/kubelet"}, "used_bytes": {}, "inodes_used": {}}
        return wire.serve(
            socket,
            {
                "runtime.v1.RuntimeService": {
                    "Version": unary("Empty", "Version", lambda _: version),
                    "Status": unary("Empty", "StatusReply", lambda _: {"status": ready}),
                    "RuntimeConfig": unary("Empty", "ConfigReply", lambda _: {"linux": {"cgroup_driver": CGROUPFS}}),
                    "RunPodSandbox": unary("RunSandbox", "Id", self.run_sandbox),
                    "StopPodSandbox": unary("Id", "Empty", self.stop_sandbox),
                    "RemovePodSandbox": unary("Id", "Empty", lambda r: self.sandboxes.pop(r.id, None)),
                    "PodSandboxStatus": unary(
                        "Id", "SandboxReply", lambda r: status("SandboxStatus", self.sandboxes[r.id])
                    ),
                    "ListPodSandbox": unary(
                        "SandboxQuery", "SandboxList", lambda r: select("Sandbox", self.sandboxes, r.filter)
                    ),
                    "CreateContainer": unary("CreateContainer", "Id", self.create_container),
                    "StartContainer": unary("Id", "Empty", self.start_container),
                    "StopContainer": unary("Id", "Empty", self.stop_container),
                    "RemoveContainer": unary("Id", "Empty", lambda r: self.containers.pop(r.id, None)),
                    "ContainerStatus": unary(
                        "Id", "ContainerReply", lambda r: status("ContainerStatus", self.containers[r.id])
                    ),
                    "ListContainers": unary(
                        "ContainerQuery", "ContainerList", lambda r: select("Container", self.containers, r.filter)
                    ),
                    **dict.fromkeys(
                        (
                            "UpdateContainerResources",
                            "UpdateRuntimeConfig",
                            "ReopenContainerLog",
                            "ListContainerStats",
                            "ListPodSandboxStats",
                        ),
                        nothing,
                    ),
                },
                "runtime.v1.ImageService": {
                    "ImageStatus": unary("Empty", "ImageReply", lambda _: {"image": {"id": "stand-in", "size": 1}}),
                    "ImageFsInfo": unary("Empty", "FilesystemList", lambda _: {"image_filesystems": [unused]}),
                    "ListImages": nothing,
                },
            },
        )

    def run_sandbox(self, request):
        return remember(self.sandboxes, request.config, state=SANDBOX_READY, network={"ip": "192.0.2.2"})

    def stop_sandbox(self, request):
        self.sandboxes.get(request.id, {}).update(state=SANDBOX_STOPPED)

    def create_container(self, request):
        # Removing a container, the kubelet deletes every file matching LOG_PATH*, so that must never be empty.
        config, log_path = request.config, f"/var/log/pods/{uuid.uuid4().hex}.log"
        return remember(
            self.containers,
            config,
            state=CREATED,
            pod_sandbox_id=request.pod_sandbox_id,
            log_path=log_path,
            image=config.image,
            image_ref="stand-in",
            command=list(config.command),
        )

    def start_container(self, request):
        container = self.containers[request.id]
        if container["command"] == FINISHES_AT_ONCE:
            container.update(state=EXITED, started_at=time.time_ns(), finished_at=time.time_ns())
        else:
            container.update(state=RUNNING, started_at=time.time_ns())

    def stop_container(self, request):
        self.containers.get(request.id, {}).update(state=EXITED, finished_at=time.time_ns())


def remember(table, config, **more):
    item = {
        "id": uuid.uuid4().hex,
        "created_at": time.time_ns(),
        "started_at": 0,
        "finished_at": 0,
        "metadata": config.metadata,
        "labels": list(config.labels),
        "annotations": list(config.annotations),
        **more,
    }
    table[item["id"]] = item
    return item


def status(kind, item):
    return {"status": only(kind, item)}


def select(kind, table, query):
    def matches(item):
        return (
            all(getattr(query, key, "") in ("", item.get(key)) for key in ("id", "pod_sandbox_id"))
            and (not query.HasField("state") or query.state.state == item["state"])
            and all(label in item["labels"] for label in query.label_selector)
        )

    return {"items": [only(kind, item) for item in list(table.values()) if matches(item)]}


def serve_device_plugin(directory, resource, devices):
    """Offer `devices` to the kubelet whose device-plugins directory this is. The plugin prefers no device."""
    listed = wire.encode(
        "DeviceList",
        {
            "devices": [
                {
                    "ID": device.id,
                    "health": "Healthy" if device.healthy else "Unhealthy",
                    "topology": {"nodes": [{"ID": node} for node in device.numa]} if device.numa else None,
                }
                for device in devices
            ]
        },
    )

    def list_and_watch(_, context):
        ended = threading.Event()
        context.add_callback(ended.set)
        yield listed
        ended.wait()

    endpoint = resource.replace("/", "-") + ".sock"
    server = wire.serve(
        directory / endpoint,
        {
            "v1beta1.DevicePlugin": {
                "GetDevicePluginOptions": unary("Empty", "Empty", lambda _: None),
                "ListAndWatch": grpc.unary_stream_rpc_method_handler(list_and_watch),
                "Allocate": unary(
                    "Allocation", "Allocation", lambda request: {"containers": [{} for _ in request.containers]}
                ),
            }
        },
    )
    registration = {"version": "v1beta1", "endpoint": endpoint, "resource_name": resource}
    with wire.connect(directory / "kubelet.sock") as channel:
        wire.call(channel, "/v1beta1.Registration/Register", wire.encode("Registration", registration))
    return server
