"""Reading a cluster that misbehaves."""

import sys
import threading
import types

import pytest
from click.testing import CliRunner

from planner.cli.snapshot import snapshot
from planner.kube.errors import InputError
from planner.sources import limits
from planner.sources.files import read_snapshot
from planner.sources.live import client, connect, reader
from planner.sources.live.check import check_connection
from planner.sources.live.endpoint import Endpoint
from planner.sources.live.kubeconfig import from_kubeconfig
from tests.support import build
from tests.support.stand_in_api import TOKEN

PODS = [build.pod(f"p{number}", nodeName="n1") for number in range(5)]
DEVICES = [build.device_class(), build.node_slice("n1", [build.device("gpu-0")]), build.claim("held")]


def read(api, token=TOKEN, seconds=60, **options):
    with connect.to_endpoint(Endpoint(api.url, token=token)) as server:
        server.allow(seconds)
        return reader.read_cluster(server, page_size=2, **{"kubelet_configs": False, **options})


def failing(ending, *answers):
    """Gives these answers in turn to requests for a path, and then lets them through."""
    left = list(answers)
    return lambda path, query: left.pop(0) if left and path.endswith(ending) else None


def test_410_on_the_second_page_starts_the_list_again(api):
    api.objects = PODS

    def expire(path, query):
        if "continue" in query and api.objects is PODS:
            api.objects = PODS[2:]  # the first page's pods are gone by now
            return 410

    api.interfere = expire
    assert [name for _, name in read(api).pods] == ["p2", "p3", "p4"]


def test_restarts_are_bounded(api):
    api.objects, api.interfere = PODS, lambda path, query: "continue" in query and 410
    with pytest.raises(InputError, match="list of pods expired"):
        read(api)
    assert len(api.asked_for("/pods")) == 2 * (1 + reader.RESTARTS)


def test_403_part_way_through_keeps_nothing_of_that_kind(api):
    api.objects, api.interfere = PODS + DEVICES, failing("/pods", None, 403)
    objects = read(api)
    assert not objects.pods
    assert (objects.info.kinds["Pod"], objects.info.kinds["ResourceSlice"]) == ("forbidden", "read")


def test_each_kind_is_read_in_the_version_that_serves_it(api):
    rule = build.obj("resource.k8s.io/v1alpha3", "DeviceTaintRule", "r", spec={"taint": {"key": "k"}})
    api.objects = [DEVICES[0], DEVICES[0] | {"apiVersion": "resource.k8s.io/v1beta1"}, rule]
    api.interfere = lambda path, query: path.startswith("/apis/resource.k8s.io/v1/") and 404
    objects = read(api)
    assert objects.of("DeviceClass")[0]["apiVersion"] == "resource.k8s.io/v1beta1"
    assert objects.of("DeviceTaintRule") == [rule]
    assert objects.info.kinds["ResourceSlice"] == "not-served"


def test_a_cluster_without_dra_imports(api):
    api.objects = [build.node("n1", version="v1.31.0"), *PODS]
    objects = read(api)
    assert objects.counts() == {"Node": 1, "Pod": 5}
    assert objects.info.kinds["ResourceClaim"] == "not-served"
    assert objects.kube_version() == ((1, 33), "")


def test_it_backs_off_and_honours_retry_after(api, monkeypatch):
    waits = []
    monkeypatch.setattr(client, "time", types.SimpleNamespace(sleep=waits.append, monotonic=lambda: 0))
    cut = (200, b'{"items": [', {"Content-Length": 500})
    api.objects, api.interfere = PODS, failing("/pods", 503, 500, (429, {}, {"Retry-After": "7"}), cut)
    assert len(read(api).pods) == 5
    assert waits == [0.001, 0.002, 7, 0.008]


@pytest.mark.parametrize(
    ("interfere", "cause"),
    [
        (lambda path, query: path.endswith("/pods") and 500, r"HTTP 500: status 500 \(tried 6 times\)"),
        (lambda path, query: "limit" in query and 403, "may list nothing"),
        (lambda path, query: 404, "not the address of a Kubernetes API server"),
        (lambda path, query: (302, b"", {"Location": "/elsewhere"}), "redirect"),
        (lambda path, query: (200, b"<html>private</html>", {}), "did not answer /version as a Kubernetes"),
        (lambda path, query: (400, b'{"message": "private"}', {}), "HTTP 400$"),
        (lambda path, query: "limit" in query and {"items": [], "metadata": {"continue": "1"}}, "the same page"),
    ],
)
def test_a_failure_names_its_cause(api, interfere, cause):
    api.interfere = interfere
    with pytest.raises(InputError, match=cause):
        read(api)
    assert not api.asked_for("/elsewhere")


def test_a_wrong_token_is_not_tried_again(api):
    with pytest.raises(InputError, match="did not accept the credentials"):
        read(api, token="wrong")
    assert len(api.requests) == 1


def test_a_silent_server_times_out(api):
    over = threading.Event()
    api.interfere = lambda path, query: over.wait(30)
    with pytest.raises(InputError, match="timed out"):
        read(api, seconds=0.2)
    over.set()


def test_an_oversized_answer_is_refused(api, monkeypatch):
    monkeypatch.setattr(limits, "PAGE_BYTES", 300)
    api.objects = PODS
    with pytest.raises(InputError, match="size of one answer"):
        read(api)


def test_kubelet_configuration_becomes_a_topology_without_its_other_settings(api):
    silent = build.node("n3", status={"conditions": [{"type": "Ready", "status": "Unknown"}]})
    config = {"kubeletconfig": {"cpuManagerPolicy": "static", "staticPodURLHeader": {"Authorization": ["secret"]}}}
    api.objects = [build.node("n1"), build.node("n2"), silent]
    api.interfere = lambda path, query: path.endswith("/configz") and (config if "/n2/" in path else 503)
    objects = read(api, kubelet_configs=True)
    assert objects.of("NodeTopology") == [
        build.obj("stowplan/v1", "NodeTopology", "n2", kubeletConfig={"cpuManagerPolicy": "static"})
    ]
    assert "1 of 2 nodes is unknown. n1:" in objects.notes[0].message


def test_forbidden_kubelet_configuration_is_asked_for_once(api):
    api.objects = [build.node("n1"), build.node("n2")]
    api.interfere = lambda path, query: path.endswith("/configz") and 403
    objects = read(api, kubelet_configs=True)
    assert (len(api.asked_for("/configz")), objects.notes, objects.of("NodeTopology")) == (1, [], [])


def test_a_connection_check_counts_without_reading_everything(api):
    api.objects, api.interfere = [build.node("n1"), *PODS, *DEVICES], failing("/resourceclaims", 403)
    with connect.to_endpoint(Endpoint(api.url, token=TOKEN)) as server:
        report = check_connection(server)
    found = {kind.kind: (kind.access, kind.count) for kind in report.kinds}
    assert [found[kind] for kind in ("Pod", "ResourceClaim", "Placement")] == [
        ("read", 5),
        ("forbidden", None),
        ("not-served", None),
    ]
    assert api.asked_for("/pods") == [{"limit": "1"}]
    assert report.kubelet_config == "unreachable"


@pytest.mark.parametrize(
    ("cluster", "user", "reason"),
    [
        ({}, {"exec": {"command": "true"}}, "runs an exec plugin"),
        ({}, {"auth-provider": {"name": "oidc"}}, "auth provider"),
        ({}, {"tokenFile": "token"}, "refers to a file"),
        ({}, {"client-key": "key.pem"}, "refers to a file"),
        ({"certificate-authority": "ca.pem"}, {}, "refers to a file"),
        ({"proxy-url": "http://127.0.0.1"}, {}, "proxy"),
        ({}, {"token": TOKEN, "as": "someone"}, "impersonates"),
        ({"certificate-authority-data": "DATA+OMITTED"}, {}, "blanked out"),
        ({"certificate-authority-data": "bm90IGEgY2VydA=="}, {}, "not a PEM certificate"),
        ({}, {"client-key-data": "bm90IGEga2V5"}, "PEM pair"),
        ({}, {"token": f"{TOKEN}\nX-More: 1"}, "line break"),
        ({"server": ["a"]}, {}, "must be text"),
    ],
)
def test_an_uploaded_kubeconfig_is_refused_with_the_reason(api, cluster, user, reason):
    with pytest.raises(InputError, match=reason) as caught:
        from_kubeconfig(api.kubeconfig(cluster, **user).encode())
    assert TOKEN not in str(caught.value)


def test_an_uploaded_kubeconfig_gives_one_context(api):
    assert from_kubeconfig(api.kubeconfig().encode("utf-16")) == Endpoint(api.url, token=TOKEN)
    with pytest.raises(InputError, match="no context named 'prod'; the file has: here"):
        from_kubeconfig(api.kubeconfig().encode(), "prod")


def run_snapshot(api, folder, name, **user):
    (folder / "kubeconfig").write_text(api.kubeconfig(**user))
    return CliRunner().invoke(
        snapshot, ["--kubeconfig", str(folder / "kubeconfig"), "--output-file", str(folder / name)]
    )


@pytest.mark.parametrize("name", ["out.json", "out.yaml", "out.json.gz"])
def test_the_command_writes_a_scrubbed_file_that_remembers_gaps(api, tmp_path, name):
    pod = build.pod("web")
    pod["spec"]["containers"][0] |= {"env": [{"name": "KEY", "value": "hunter2"}], "args": ["hunter2"]}
    api.objects, api.interfere = [pod, *DEVICES], failing("/resourceclaims", 403)
    result = run_snapshot(api, tmp_path, name)
    assert result.exit_code == 0
    assert "ResourceClaim is forbidden. Which DRA devices are free is unknown" in result.stderr
    assert b"hunter2" not in (tmp_path / name).read_bytes()
    objects = read_snapshot([tmp_path / name])
    assert objects.counts() == {"DeviceClass": 1, "Pod": 1, "ResourceSlice": 1}
    assert objects.info.forbidden("ResourceClaim", "Pod") == ["ResourceClaim"]


def test_a_failed_command_keeps_the_last_file(api, tmp_path):
    (tmp_path / "out.json").write_text("last good")
    assert "did not accept" in str(run_snapshot(api, tmp_path, "out.json", token="wrong").exception)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kubeconfig", "out.json"]
    assert (tmp_path / "out.json").read_text() == "last good"


def test_a_trusted_kubeconfig_may_run_an_exec_plugin(api, tmp_path):
    version = "client.authentication.k8s.io/v1"
    reply = f'{{"apiVersion": "{version}", "kind": "ExecCredential", "status": {{"token": "{TOKEN}"}}}}'
    plugin = {"apiVersion": version, "command": sys.executable, "args": ["-c", f"print({reply!r})"]}
    api.objects = PODS
    assert run_snapshot(api, tmp_path, "out.json", exec=plugin).exit_code == 0
    assert len(read_snapshot([tmp_path / "out.json"]).pods) == 5
    plugin["args"] = ["-c", "raise SystemExit('session expired')"]
    failure = str(run_snapshot(api, tmp_path, "out.json", exec=plugin).exception)
    assert "exec plugin failed" in failure
    assert "session expired" in failure


TOPOLOGY = build.obj("topology.node.k8s.io/v1alpha2", "NodeResourceTopology", "n1", zones=[])


@pytest.mark.parametrize(
    ("interfere", "cause"),
    [
        (lambda path, query: path.endswith("/noderesourcetopologies") and 500, "HTTP 500"),
        (lambda path, query: path.startswith("/apis/topology") and 503, "HTTP 503"),
        (lambda path, query: path.endswith("topologies") and {"items": [TOPOLOGY | {"zones": "none"}]}, "zones"),
    ],
    ids=["its webhook is gone", "its API is unavailable", "it holds nonsense"],
)
def test_a_broken_add_on_is_recorded_as_unreadable(api, interfere, cause):
    api.objects, api.interfere = [build.node("n1"), *PODS, TOPOLOGY], interfere
    objects = read(api)
    assert objects.counts() == {"Node": 1, "Pod": 5}
    assert objects.info.kinds["NodeResourceTopology"] == "unreadable"
    assert objects.info.forbidden("NodeResourceTopology", "Pod") == ["NodeResourceTopology"]
    assert cause in objects.notes[0].message


def test_an_add_on_is_read_in_the_version_that_works(api):
    api.objects = [TOPOLOGY, TOPOLOGY | {"apiVersion": "topology.node.k8s.io/v1alpha1"}]
    api.interfere = lambda path, query: "/v1alpha2/" in path and 500
    assert read(api).info.kinds["NodeResourceTopology"] == "read"


def test_a_server_that_fails_part_way_is_not_taken_for_a_broken_add_on(api):
    api.objects, api.interfere = [TOPOLOGY], lambda path, query: api.asked_for("topologies") and 503
    with pytest.raises(InputError, match="HTTP 503"):
        read(api)
