"""A real etcd and kube-apiserver on loopback, with no nodes behind them.

The binaries are conda-forge's:

    micromamba create -y -p DIR -c conda-forge kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd
    export KUBE_BIN=DIR/bin

Run this file to keep a control plane up and print its kubeconfig.
"""

import contextlib
import http.client
import json
import os
import shutil
import socket
import ssl
import subprocess
import tempfile
import threading
import time
from pathlib import Path

TOKEN = "local-test-token"
IRREGULAR_PLURALS = {"NodeResourceTopology": "noderesourcetopologies"}


class ApiError(Exception):
    def __init__(self, code, status):
        super().__init__(f"{code}: {status.get('message', status)}")
        self.code, self.status = code, status


def free_port():
    with socket.socket() as s:
        s.bind(("127.0.0.1", 0))
        return s.getsockname()[1]


def path_of(obj, named=True):
    """The REST path of an object, or of its collection."""
    version, kind, meta = obj["apiVersion"], obj["kind"], obj.get("metadata", {})
    word = kind.lower()
    plural = IRREGULAR_PLURALS.get(kind) or (
        word if word.endswith("parameters") else word + ("es" if word.endswith("s") else "s")
    )
    path = ("/apis/" if "/" in version else "/api/") + version
    if meta.get("namespace"):
        path += f"/namespaces/{meta['namespace']}"
    return f"{path}/{plural}" + (f"/{meta['name']}" if named else "")


class ControlPlane:
    """Context manager that owns the processes it starts."""

    def __init__(self, bin_dir=None, feature_gates="", apiserver_args=()):
        self.bin = Path(bin_dir or os.environ["KUBE_BIN"])
        self.feature_gates, self.apiserver_args = feature_gates, list(apiserver_args)
        self.processes, self.local = [], threading.local()

    def __enter__(self):
        self.dir = Path(tempfile.mkdtemp(prefix="controlplane-", dir="/dev/shm" if os.path.isdir("/dev/shm") else None))
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in reversed(self.processes):
            process.kill()
            process.wait()
        shutil.rmtree(self.dir, ignore_errors=True)

    def spawn(self, name, *args, gated=True):
        if gated and self.feature_gates:
            args += (f"--feature-gates={self.feature_gates}",)
        with open(self.dir / f"{Path(name).name}.log", "wb") as log:
            process = subprocess.Popen([self.bin / name, *map(str, args)], stdout=log, stderr=log)
        self.processes.append(process)
        return process

    def _start(self):
        client, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self.port = free_port()
        self.spawn(
            "etcd",
            "--data-dir",
            self.dir / "etcd",
            "--listen-client-urls",
            client,
            "--advertise-client-urls",
            client,
            "--listen-peer-urls",
            peer,
            "--initial-advertise-peer-urls",
            peer,
            "--initial-cluster",
            f"default={peer}",
            gated=False,
        )
        key = self.dir / "sa.key"
        subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
        (self.dir / "tokens.csv").write_text(f"{TOKEN},admin,admin,system:masters\n")
        server = self.spawn(
            "kube-apiserver",
            f"--etcd-servers={client}",
            f"--cert-dir={self.dir}/certs",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",
            f"--token-auth-file={self.dir}/tokens.csv",
            "--authorization-mode=RBAC",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-account-issuer=https://127.0.0.1",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--enable-priority-and-fairness=false",
            "--allow-privileged",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection",
            *self.apiserver_args,
        )
        deadline = time.monotonic() + 180
        while True:
            with contextlib.suppress(OSError, ApiError, http.client.HTTPException):
                self.request("GET", "/readyz")
                self.request("GET", "/api/v1/namespaces/default")
                break
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError((self.dir / "kube-apiserver.log").read_text()[-2000:])
            time.sleep(0.3)
        self.kubeconfig = self.dir / "kubeconfig"
        self.kubeconfig.write_text(
            json.dumps(
                {
                    "apiVersion": "v1",
                    "kind": "Config",
                    "current-context": "local",
                    "clusters": [
                        {
                            "name": "local",
                            "cluster": {
                                "server": f"https://127.0.0.1:{self.port}",
                                "certificate-authority": f"{self.dir}/certs/apiserver.crt",
                            },
                        }
                    ],
                    "users": [{"name": "admin", "user": {"token": TOKEN}}],
                    "contexts": [{"name": "local", "context": {"cluster": "local", "user": "admin"}}],
                }
            )
        )

    def request(self, method, path, body=None, content_type="application/json"):
        idle, self.local.used = time.monotonic() - getattr(self.local, "used", 0), time.monotonic()
        if getattr(self.local, "connection", None) is None or idle > 60:  # the server closes idle connections
            context = ssl.create_default_context(cafile=self.dir / "certs/apiserver.crt")
            self.local.connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=context, timeout=300)
        try:
            self.local.connection.request(
                method,
                path,
                None if body is None else json.dumps(body),
                {"Authorization": f"Bearer {TOKEN}", "Content-Type": content_type},
            )
            response = self.local.connection.getresponse()
            data = response.read()
        except BaseException:
            self.local.connection = None
            raise
        reply = json.loads(data) if data.startswith(b"{") else {"message": data.decode()}
        if response.status >= 400:
            raise ApiError(response.status, reply)
        return reply

    def get(self, obj):
        return self.request("GET", path_of(obj))

    def patch(self, obj, patch, subresource=""):
        return self.request("PATCH", path_of(obj) + subresource, patch, "application/merge-patch+json")

    def create(self, obj):
        """Create an object, then set its status where it carries one."""
        made = self.request("POST", path_of(obj, named=False), obj)
        if obj.get("status") and obj["kind"] != "Node":
            made = self.patch(obj, {"status": obj["status"]}, "/status")
        return made

    def delete(self, obj):
        with contextlib.suppress(ApiError):
            left = self.request("DELETE", path_of(obj), {"gracePeriodSeconds": 0})
            if left.get("metadata", {}).get("finalizers"):
                self.patch(obj, {"metadata": {"finalizers": None}})

    def kubectl(self, *args):
        command = [self.bin / "kubectl", f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.dir}/cache", *args]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout


if __name__ == "__main__":
    with ControlPlane() as plane, contextlib.suppress(KeyboardInterrupt):
        print(f"export KUBECONFIG={plane.kubeconfig}", flush=True)
        threading.Event().wait()
