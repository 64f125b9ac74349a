"""A real kube-apiserver, read by a real server with only the shipped ClusterRole."""

import base64
import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from planner.kube.errors import InputError
from planner.sources.command import kubectl_command
from planner.sources.files import read_snapshot
from planner.sources.live import connect, reader
from planner.sources.live.check import check_connection
from planner.sources.live.endpoint import Endpoint
from planner.sources.live.kubeconfig import from_kubeconfig
from planner.sources.writing import dump_yaml
from tests.queues import build as queues
from tests.support import build
from tests.support.controlplane import ControlPlane
from tests.support.programs import ROOT, free_port
from tests.support.server import wait_until

POD_COUNT = 2 * reader.PAGE_SIZE + 10
NRT = "topology.node.k8s.io"


@pytest.fixture(scope="module")
def client_pair():
    """A self-signed client certificate and its key, as PEM."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=ops,O=system:masters")
    now, day = datetime.now(UTC), timedelta(days=1)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day).sign(
        key, hashes.SHA256()
    )
    pem = serialization.Encoding.PEM
    return certificate.public_bytes(pem), key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


@pytest.fixture(scope="module")
def plane(client_pair, tmp_path_factory):
    authority = tmp_path_factory.mktemp("authority") / "clients.pem"
    authority.write_bytes(client_pair[0])
    with ControlPlane(f"--client-ca-file={authority}") as plane:
        plane.kubectl("create", "namespace", "stowplan")
        plane.apply(ROOT / "deploy/clusterrole.yaml")
        plane.reader_token = plane.token_for("stowplan-reader", "stowplan")
        plane.reader_kubeconfig = plane.write_kubeconfig(plane.folder / "reader", plane.reader_token)
        plane.create(definition_of(f"{NRT}/v1alpha2", "NodeResourceTopology", "noderesourcetopologies"))
        plane.create(definition_of(queues.API, "ClusterQueue", "clusterqueues"))
        plane.kubectl("create", "namespace", "kueue-system")
        for obj in cluster_objects():
            plane.create(obj)
        plane.create(
            build.obj(f"{NRT}/v1alpha2", "NodeResourceTopology", "n0", zones=[{"name": "node-0", "type": "Node"}])
        )
        plane.create(queues.cluster_queue("ml", 8))
        settings = {"controller_manager_config.yaml": json.dumps(queues.configuration(fairSharing={}))}
        plane.create(build.obj("v1", "ConfigMap", "kueue-manager-config", "kueue-system", data=settings))
        yield plane


def definition_of(api_version, kind, plural):
    group, version = api_version.split("/")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Cluster",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
    }
    definition = build.obj("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec)
    definition["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved, for a test"}
    return definition


def cluster_objects():
    yield from (build.device_class(), build.claim_template("one-gpu"), build.workload("web", 2))
    for number in range(12):
        yield build.node(f"n{number}", cpu="200", memory="1Ti")
        yield build.node_slice(f"n{number}", [build.device(f"gpu-{index}", model="A100") for index in range(2)])
    held = {"request": "gpu", "driver": build.GPU, "pool": "n0", "device": "gpu-0"}
    yield build.claim("held") | {"status": {"allocation": {"devices": {"results": [held]}}}}
    for number in range(POD_COUNT):
        pod = build.pod(f"p{number:04}", nodeName=f"n{number % 12}")
        pod["spec"]["containers"][0]["env"] = [{"name": "PASSWORD", "value": "hunter2"}]
        yield pod


@pytest.fixture(scope="module")
def dump(plane):
    """What the import page's command writes, on a cluster that lacks many of the kinds."""
    environment = plane.environment(plane.reader_kubeconfig)
    subprocess.run(["sh", "-c", kubectl_command()], cwd=plane.folder, env=environment, check=True)
    return plane.folder / "snapshot.json"


def by_kind(objects):
    return {kind: objects.of(kind) for kind in objects.by_kind} | {
        "Pod": [pod.to_object() for pod in objects.pods.values()]
    }


def test_a_scheduled_import_gives_the_same_snapshot_as_the_kubectl_dump(plane, dump, server):
    fields = {"cluster": "real", "server": plane.url, "ca": plane.ca, "token": plane.reader_token, "schedule": "10s"}
    report = server.api.json("POST", "/api/v1/connection-tests/", json=fields)
    assert {kind["access"] for kind in report["kinds"]} == {"read", "not-served"}
    assert report["kubelet_config"] == "forbidden"
    server.api.json("POST", "/api/v1/sources/", json=fields)
    try:
        uploaded = server.api.import_snapshot("real-dump", dump.read_bytes())

        def started_by_beat():
            imports = server.api.json("GET", "/api/v1/sources/real/imports/")["results"]
            assert not any(entry["error"] for entry in imports)
            return next((entry["snapshot"] for entry in imports[:-1] if entry["snapshot"]), None)

        scheduled = wait_until(started_by_beat, "a scheduled import")
    finally:
        server.api.delete("/api/v1/sources/real/")
    live, dumped = (server.api.json("GET", f"/api/v1/snapshots/{pk}/") for pk in (scheduled, uploaded))
    assert (live["node_count"], live["pod_count"]) == (12, POD_COUNT)
    assert live["report"]["read"] == dumped["report"]["read"]
    assert live["summary"] == dumped["summary"]
    for route in ("nodes", "devices"):
        first, second = (server.api.json("GET", f"/api/v1/snapshots/{pk}/{route}/") for pk in (scheduled, uploaded))
        assert first["results"] == second["results"]


def test_the_command_writes_and_pushes_the_objects_of_the_kubectl_dump(plane, dump, server, tmp_path):
    said = server.cli(
        *("snapshot", "--kubeconfig", plane.reader_kubeconfig, "--output-file", tmp_path / "live.json"),
        *("--server", server.url, "--token", server.token("planner"), "--cluster", "pushed"),
    )
    assert f"of pushed has 12 nodes and {POD_COUNT:,} pods" in said
    live = read_snapshot([tmp_path / "live.json"])
    assert by_kind(live) == by_kind(read_snapshot([dump]))
    assert [live.counts()[kind] for kind in ("NodeResourceTopology", "ClusterQueue", "Configuration")] == [1, 1, 1]
    assert "hunter2" in dump.read_text()
    assert "hunter2" not in (tmp_path / "live.json").read_text()


def test_a_narrower_role_leaves_kinds_forbidden(plane, tmp_path):
    rules = [{"apiGroups": ["", "resource.k8s.io"], "resources": ["nodes", "resourceslices"], "verbs": ["list"]}]
    plane.create(build.obj("rbac.authorization.k8s.io/v1", "ClusterRole", "narrow", rules=rules))
    plane.create(build.obj("v1", "ServiceAccount", "narrow", "stowplan"))
    plane.kubectl("create", "clusterrolebinding", "narrow", "--clusterrole=narrow", "--serviceaccount=stowplan:narrow")
    token = plane.token_for("narrow", "stowplan")
    with connect.to_endpoint(Endpoint(plane.url, plane.ca, token)) as api:
        kinds = reader.read_cluster(api).info.kinds
    assert (kinds["ResourceSlice"], kinds["ResourceClaim"], kinds["ResourceClass"]) == (
        "read",
        "forbidden",
        "not-served",
    )
    environment = plane.environment(plane.write_kubeconfig(tmp_path / "kubeconfig", token))
    subprocess.run(["sh", "-c", kubectl_command()], cwd=tmp_path, env=environment)
    dumped = read_snapshot([tmp_path / "snapshot.json"])
    assert dumped.counts() == {"Node": 12, "ResourceSlice": 12}
    assert dumped.info.kinds == {kind: access for kind, access in kinds.items() if access == "forbidden"}


def test_a_cluster_info_dump_as_a_stream_and_as_a_folder(plane, tmp_path):
    (tmp_path / "stream").write_text(plane.kubectl("cluster-info", "dump", "--namespaces=stowplan", "-o", "yaml"))
    plane.kubectl("cluster-info", "dump", "--namespaces=stowplan", f"--output-directory={tmp_path}/folder")
    stream, folder = (read_snapshot([tmp_path / name]) for name in ("stream", "folder"))
    assert stream.counts() == {"Node": 12}
    assert list(stream) == list(folder)


def test_an_uploaded_kubeconfig_with_a_client_certificate(plane, client_pair):
    certificate, key, ca = (base64.b64encode(pem).decode() for pem in (*client_pair, plane.ca.encode()))
    kubeconfig = {
        "clusters": [{"name": "c", "cluster": {"server": plane.url, "certificate-authority-data": ca}}],
        "users": [{"name": "u", "user": {"client-certificate-data": certificate, "client-key-data": key}}],
        "contexts": [{"name": "only", "context": {"cluster": "c", "user": "u"}}],
    }
    with connect.to_endpoint(from_kubeconfig(dump_yaml(kubeconfig).encode())) as api:
        pods = next(kind for kind in check_connection(api, kubelet_configs=False).kinds if kind.kind == "Pod")
    assert (pods.access, pods.count) == ("read", POD_COUNT)


def test_the_pods_own_service_account(plane, monkeypatch, tmp_path):
    (tmp_path / "token").write_text(plane.reader_token)
    monkeypatch.setattr("kubernetes.config.incluster_config.SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr("kubernetes.config.incluster_config.SERVICE_CERT_FILENAME", str(plane.folder / "apiserver.crt"))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", plane.url.rpartition(":")[2])
    with connect.in_cluster() as api:
        assert check_connection(api).kinds[0].count == 12


def test_an_untrusted_certificate_and_missing_credentials_are_explained(plane, client_pair):
    for endpoint, cause in [
        (Endpoint(plane.url, client_pair[0].decode(), plane.reader_token), "is not trusted"),
        (Endpoint(plane.url, plane.ca, "expired"), "did not accept the credentials"),
        (Endpoint(plane.url, plane.ca), "did not accept the credentials"),
    ]:
        with connect.to_endpoint(endpoint) as api, pytest.raises(InputError, match=cause):
            check_connection(api)


def test_connecting_a_cluster_in_the_browser(plane, page):
    page.goto("/sources/new/")
    page.get_by_label("Cluster name").fill("from-browser")
    page.get_by_label("API server address").fill(plane.url)
    page.get_by_label("Token", exact=True).fill(plane.reader_token)
    page.get_by_role("button", name="Test connection").click()
    page.get_by_text("is not trusted").wait_for()
    page.errors.clear()  # the browser logs the 422
    page.get_by_label("CA certificate").fill(plane.ca)
    page.get_by_role("button", name="Test connection").click()
    page.get_by_text("Nothing is forbidden").wait_for()
    page.get_by_label("Schedule").fill("")
    page.get_by_role("button", name="Save and import").click()
    page.get_by_role("link", name="Open the snapshot").click()
    page.wait_for_url("**/snapshots/*/")
    assert "from-browser" in page.inner_text("body")


def test_a_crd_whose_conversion_webhook_is_gone_is_unreadable(plane):
    def patch(**spec):
        plane.kubectl("patch", "crd/rayclusters.ray.io", "--type=merge", "-p", json.dumps({"spec": spec}))

    schema = {"openAPIV3Schema": {"type": "object"}}
    old, new = ({"name": name, "served": True, "storage": name == "v1", "schema": schema} for name in ("v1", "v2"))
    names = {"kind": "RayCluster", "plural": "rayclusters"}
    spec = {"group": "ray.io", "scope": "Namespaced", "names": names, "versions": [old, new]}
    plane.create(build.obj("apiextensions.k8s.io/v1", "CustomResourceDefinition", "rayclusters.ray.io", spec=spec))
    plane.kubectl("wait", "--for=condition=Established", "crd/rayclusters.ray.io")
    plane.create(build.obj("ray.io/v1", "RayCluster", "stored", "default"))
    gone = {"clientConfig": {"url": f"https://127.0.0.1:{free_port()}"}, "conversionReviewVersions": ["v1"]}
    patch(conversion={"strategy": "Webhook", "webhook": gone}, versions=[old | {"served": False}, new])
    try:
        with connect.with_kubeconfig(plane.reader_kubeconfig) as api:
            found = {kind.kind: kind for kind in check_connection(api, kubelet_configs=False).kinds}
    finally:
        patch(conversion=None)
    assert (found["RayCluster"].access, found["Pod"].access) == ("unreadable", "read")
    assert "conversion webhook" in found["RayCluster"].reason
