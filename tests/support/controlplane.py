"""A real etcd and kube-apiserver on loopback, with no nodes behind them."""

import contextlib
import json
import os
import secrets
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
import urllib3
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from planner.kube.kinds import known_kind
from tests.support.programs import free_port, program

STARTUP_SECONDS = 180


class ApiError(Exception):
    def __init__(self, code, status):
        super().__init__(f"{code}: {status.get('message', status) if isinstance(status, dict) else status}")
        self.code, self.status = code, status


def path_of(obj, named=True):
    """The REST path of an object, or of its collection."""
    kind, metadata = known_kind(obj), obj.get("metadata", {})
    plural = kind.plural if kind else obj["kind"].lower() + "s"
    path = ("/apis/" if "/" in obj["apiVersion"] else "/api/") + obj["apiVersion"]
    path += f"/namespaces/{metadata['namespace']}" if metadata.get("namespace") else ""
    return f"{path}/{plural}" + (f"/{metadata['name']}" if named else "")


class ControlPlane:
    """A context manager. `url`, `ca` (PEM), `token` and `kubeconfig` are an administrator's."""

    def __init__(self, *apiserver_args, bin_dir=None, feature_gates=""):
        self.bin = Path(bin_dir or Path(program("kube-apiserver")).parent)
        self.apiserver_args, self.feature_gates = apiserver_args, feature_gates
        self.token = secrets.token_hex(16)

    def __enter__(self):
        with contextlib.ExitStack() as self.cleanup:
            self.folder = Path(tempfile.mkdtemp(prefix="controlplane-"))
            self.cleanup.callback(shutil.rmtree, self.folder, ignore_errors=True)
            self._wait_for(self._start())
            self.ca = (self.folder / "apiserver.crt").read_text()
            self.kubeconfig = self.write_kubeconfig(self.folder / "kubeconfig", self.token)
            self.cleanup = self.cleanup.pop_all()
        return self

    def __exit__(self, *error):
        self.cleanup.close()

    def spawn(self, name, *args, **flags):
        """Start one more component. It logs to NAME.log in `folder`, and ends with the plane."""
        flags |= {"feature_gates": self.feature_gates} if self.feature_gates and name != "etcd" else {}
        flags = [f"--{flag.replace('_', '-')}={value}" for flag, value in flags.items()]
        with (self.folder / f"{name}.log").open("wb") as log:
            process = subprocess.Popen([self.bin / name, *flags, *map(str, args)], stdout=log, stderr=log)
        self.cleanup.callback(process.wait)
        self.cleanup.callback(process.kill)
        return process

    def _start(self):
        clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self.spawn(
            "etcd",
            "--unsafe-no-fsync",
            data_dir=self.folder / "etcd",
            listen_client_urls=clients,
            advertise_client_urls=clients,
            listen_peer_urls=peers,
            initial_advertise_peer_urls=peers,
            initial_cluster=f"default={peers}",
        )
        key, tokens, port = self.folder / "signing.key", self.folder / "tokens.csv", free_port()
        key.write_bytes(
            ec.generate_private_key(ec.SECP256R1()).private_bytes(
                serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
            )
        )
        tokens.write_text(f"{self.token},admin,admin,system:masters\n")
        self.url = f"https://127.0.0.1:{port}"
        self.http = self.cleanup.enter_context(
            urllib3.PoolManager(ca_certs=str(self.folder / "apiserver.crt"), retries=False, timeout=300, maxsize=32)
        )
        return self.spawn(
            "kube-apiserver",
            *self.apiserver_args,
            etcd_servers=clients,
            cert_dir=self.folder,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            secure_port=port,
            endpoint_reconciler_type="none",
            token_auth_file=tokens,
            authorization_mode="RBAC",
            service_account_key_file=key,
            service_account_signing_key_file=key,
            service_account_issuer="https://127.0.0.1",
            service_cluster_ip_range="10.96.0.0/16",
            allow_privileged="true",
            enable_priority_and_fairness="false",
            # These wait for controllers, and none runs.
            disable_admission_plugins="ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection",
        )

    def _wait_for(self, server):
        deadline = time.monotonic() + STARTUP_SECONDS
        while server.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError, ApiError):
                self.request("GET", "/readyz")
                self.request("GET", "/api/v1/namespaces/default")
                return
            time.sleep(0.2)
        raise RuntimeError((self.folder / "kube-apiserver.log").read_text()[-2000:])

    def request(self, method, path, body=None, content_type="application/json"):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": content_type}
        try:
            reply = self.http.request(method, self.url + path, body=body and json.dumps(body), headers=headers)
        except urllib3.exceptions.HTTPError as error:
            raise ConnectionError(error) from error
        answer = reply.json() if reply.data.startswith(b"{") else {"message": reply.data.decode()}
        if reply.status >= 400:
            raise ApiError(reply.status, answer)
        return answer

    def watch(self, collection, since=0):
        """The events of a collection's path, until the server ends the watch."""
        headers = {"Authorization": f"Bearer {self.token}"}
        url = f"{self.url}{collection}?watch=1&resourceVersion={since}"
        try:
            yield from map(
                json.loads, self.http.request("GET", url, headers=headers, preload_content=False, timeout=None)
            )
        except urllib3.exceptions.HTTPError as error:
            raise ConnectionError(error) from error

    def get(self, obj):
        return self.request("GET", path_of(obj))

    def patch(self, obj, patch, subresource=""):
        return self.request("PATCH", path_of(obj) + subresource, patch, "application/merge-patch+json")

    def create(self, obj):
        """Create an object, with its status if it has one."""
        made = self.request("POST", path_of(obj, named=False), obj)
        if obj.get("status") and obj["kind"] != "Node":
            made = self.patch(obj, {"status": obj["status"]}, "/status")
        return made

    def delete(self, obj):
        """At once, whatever its finalizers. It may be gone already."""
        with contextlib.suppress(ApiError):
            left = self.request("DELETE", path_of(obj), {"gracePeriodSeconds": 0})
            if left.get("metadata", {}).get("finalizers"):
                self.patch(obj, {"metadata": {"finalizers": None}})

    def environment(self, kubeconfig=None):
        """For a shell in which `kubectl` talks to this server, and to no other."""
        return {
            "PATH": f"{self.bin}{os.pathsep}{os.defpath}",
            "HOME": str(self.folder),
            "KUBECONFIG": str(kubeconfig or self.kubeconfig),
        }

    def kubectl(self, *args, stdin=None):
        command = [self.bin / "kubectl", *map(str, args)]
        done = subprocess.run(command, env=self.environment(), input=stdin, capture_output=True, text=True)
        if done.returncode:
            raise ApiError(done.returncode, done.stderr)
        return done.stdout

    def apply(self, path):
        return self.kubectl("apply", "-f", path)

    def token_for(self, service_account, namespace):
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{service_account}/token"
        return self.request("POST", path, {"spec": {"expirationSeconds": 3600}})["status"]["token"]

    def write_kubeconfig(self, path, token):
        cluster = {"server": self.url, "certificate-authority": str(self.folder / "apiserver.crt")}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": "local", "user": {"token": token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
        }
        path.write_text(json.dumps(config))
        return path


@pytest.fixture(scope="session")
def control_plane():
    with ControlPlane() as plane:
        yield plane
