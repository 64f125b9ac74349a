"""A kubeconfig makes Stowplan the same user, on the same real API server, as it makes kubectl."""

import base64
import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from planner.kube.errors import InputError
from planner.live import connections
from planner.live.models import Source
from planner.sources import http
from planner.sources.live import connect
from tests.support.controlplane import ControlPlane
from tests.support.proxies import proxy

HOST = "api.cluster.invalid"  # only a proxy can lead there
EXEC_API = "client.authentication.k8s.io/v1"
# Nobody but the administrator may read this, and the refusal says who asked.
PROBE = "/api/v1/namespaces/default/secrets/none"


class Certificate:
    """With none of the key identifiers and key usages that Python 3.13 asks for by default."""

    def __init__(self, subject, issuer=None, *, authority=False):
        self.key, self.name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(subject)
        issuer, now, day = issuer or self, datetime.now(UTC), timedelta(days=1)
        built = x509.CertificateBuilder(issuer.name, self.name, self.key.public_key(), 1, now - day, now + day)
        built = built.add_extension(x509.BasicConstraints(authority, None), critical=False)
        built = built.add_extension(x509.SubjectAlternativeName([x509.DNSName(HOST)]), critical=False)
        pem = serialization.Encoding.PEM
        self.pem = built.sign(issuer.key, hashes.SHA256()).public_bytes(pem).decode()
        self.key_pem = self.key.private_bytes(
            pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        ).decode()


ROOT = Certificate("CN=root", authority=True)
INTERMEDIATE = Certificate("CN=intermediate", ROOT, authority=True)
SERVING, CARLA = Certificate("CN=api", INTERMEDIATE), Certificate("CN=carla", ROOT)


def encoded(text):
    return base64.b64encode(text.encode()).decode()


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    for name, text in {"root": ROOT.pem, "chain": SERVING.pem + INTERMEDIATE.pem, "key": SERVING.key_pem}.items():
        (folder / name).write_text(text)
    flags = [f"--client-ca-file={folder}/root", f"--tls-sni-cert-key={folder}/chain,{folder}/key:{HOST}"]
    with ControlPlane(*flags) as plane:
        plane.port = int(plane.url.rpartition(":")[2])
        plane.tokens = {}
        for name in ("prod", "staging"):
            plane.kubectl("create", "serviceaccount", name)
            plane.tokens[name] = plane.token_for(name, "default")
        yield plane


class Shell:
    """Kubeconfig files, and the environment that names them."""

    def __init__(self, plane, folder, monkeypatch):
        self.plane, self.folder, self.monkeypatch = plane, folder, monkeypatch
        self.files, self.variables = [], {}
        for name in ("https_proxy", "http_proxy", "no_proxy", "all_proxy"):
            monkeypatch.delenv(name, raising=False)
            monkeypatch.delenv(name.upper(), raising=False)

    def set(self, name, value):
        self.variables[name] = value
        self.monkeypatch.setenv(name, value)

    def add(self, text, name=None):
        path = self.folder / (name or f"config-{len(self.files)}")
        path.parent.mkdir(exist_ok=True)
        if text is not None:
            path.write_text(text)
        self.files.append(str(path))
        self.set("KUBECONFIG", ":".join(self.files))

    def add_context(self, name, user=None, cluster=None, current=None, file=None):
        ca = {"certificate-authority-data": encoded(self.plane.ca)}
        config = {
            "current-context": name if current is None else current,
            "clusters": [{"name": name, "cluster": {"server": self.plane.url, **ca, **(cluster or {})}}],
            "users": [{"name": name, "user": user or {"token": self.plane.tokens[name]}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        }
        self.add(json.dumps(config), file)

    def plugin(self, *statuses):
        """Gives these in turn, and then the last one again. `runs` has a line for each time."""
        self.runs = self.folder / "runs"
        script = self.folder / "bin/plugin"
        script.parent.mkdir()
        replies = [json.dumps({"apiVersion": EXEC_API, "kind": "ExecCredential", "status": s}) for s in statuses]
        script.write_text(
            f"#!{sys.executable} -S\nimport os\n"
            f"with open({str(self.runs)!r}, 'a') as log: print(os.environ['KUBERNETES_EXEC_INFO'].strip(), file=log)\n"
            f"print({replies!r}[min(len(open({str(self.runs)!r}).readlines()), {len(replies)}) - 1])\n"
        )
        script.chmod(0o700)
        return {"exec": {"apiVersion": EXEC_API, "command": "./bin/plugin", "interactiveMode": "Never", "env": None}}

    def kubectl_says(self):
        command = [self.plane.bin / "kubectl", "get", "--raw", PROBE]
        environment = self.plane.environment() | self.variables
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60).stderr

    def stowplan_says(self):
        with pytest.raises(InputError) as refusal, connect.with_kubeconfig() as server:
            server.get(PROBE)
        return str(refusal.value)

    def both_are(self, user):
        assert f'{user}" cannot get' in self.kubectl_says()
        assert f'{user}" cannot get' in self.stowplan_says()


@pytest.fixture
def shell(plane, tmp_path, monkeypatch):
    return Shell(plane, tmp_path, monkeypatch)


def test_the_first_file_chooses_the_context(shell):
    shell.add_context("prod")
    shell.add_context("staging")
    shell.both_are("prod")


def test_files_that_choose_nothing_are_passed_over(shell):
    shell.add("")
    shell.add(None)
    shell.add("apiVersion: v1\nclusters: null\ncontexts: null\ncurrent-context: ''\nkind: Config\nusers: null\n")
    shell.add_context("prod", current="")
    shell.add_context("staging")
    shell.both_are("staging")


def test_the_first_entry_of_a_name_wins_whole(shell, plane):
    shell.add_context("prod")
    shell.add_context("prod", {"token": plane.tokens["staging"], "as": "other"})
    shell.both_are("prod")


def test_paths_are_relative_to_the_file_that_holds_them(shell, plane):
    shell.add("current-context: prod")
    files = {"certificate-authority-data": None, "certificate-authority": "ca"}
    shell.add_context("prod", {"client-certificate": "crt", "client-key": "key"}, files, file="inner/config")
    for name, text in {"ca": f"# Zürich\n{plane.ca}", "crt": CARLA.pem, "key": CARLA.key_pem}.items():
        (shell.folder / "inner" / name).write_text(text, "utf-8")
    shell.both_are("carla")


def test_a_token_file_comes_before_a_token(shell, plane):
    (shell.folder / "token").write_text(plane.tokens["staging"] + "\n")
    shell.add_context("prod", {"token": plane.tokens["prod"], "tokenFile": "token"})
    shell.both_are("staging")


def test_an_oidc_providers_token(shell, plane):
    settings = {"id-token": plane.tokens["prod"], "client-id": "c", "idp-issuer-url": plane.url}
    shell.add_context("prod", {"auth-provider": {"name": "oidc", "config": settings}})
    shell.both_are("prod")


def test_impersonation(shell, plane):
    shell.add_context("prod", {"token": plane.token, "as": "vera", "as-user-extra": {"example.com/why": ["a", "b"]}})
    shell.both_are("vera")


def test_every_impersonated_group_counts(shell, plane):
    groups = ["first", "system:masters", "last"]
    shell.add_context("prod", {"token": plane.token, "as": "vera", "as-uid": "7", "as-groups": groups})
    assert '"none" not found' in shell.kubectl_says()
    assert '"none" not found' in shell.stowplan_says()


@pytest.mark.parametrize("trusted", [ROOT, INTERMEDIATE], ids=["an old root", "an intermediate alone"])
def test_authorities(shell, trusted):
    shell.add_context("prod", cluster={"tls-server-name": HOST, "certificate-authority-data": encoded(trusted.pem)})
    shell.both_are("prod")


def test_another_authority_is_not_trusted(shell):
    shell.add_context("prod", cluster={"certificate-authority-data": encoded(ROOT.pem)})
    assert "unknown authority" in shell.kubectl_says()
    assert "is not trusted" in shell.stowplan_says()


BEHIND_A_PROXY = {"server": f"https://{HOST}", "certificate-authority-data": encoded(ROOT.pem)}


@pytest.mark.parametrize("scheme", ["http", "socks5"])
@pytest.mark.parametrize("named_in", ["kubeconfig", "environment"])
def test_a_proxy_with_a_password(shell, plane, scheme, named_in):
    with proxy(scheme, plane.port) as running:
        if named_in == "environment":
            shell.set("HTTPS_PROXY", running.url)
        shell.add_context("prod", cluster=BEHIND_A_PROXY | {"proxy-url": running.url * (named_in == "kubeconfig")})
        shell.both_are("prod")
    assert running.asked == [HOST, HOST]


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_wrong_proxy_password_is_named_and_not_shown(shell, plane, scheme):
    with proxy(scheme, plane.port) as running:
        shell.add_context("prod", cluster=BEHIND_A_PROXY | {"proxy-url": running.url.replace("word", "phrase")})
        said = shell.stowplan_says()
    assert "did not accept the user and password" in said and "phrase" not in said


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_mounted_kubeconfig_keeps_its_proxy(shell, plane, settings, scheme):
    settings.KUBECONFIG_DIR = str(shell.folder)
    with proxy(scheme, plane.port) as running:
        shell.add_context("prod", cluster={"proxy-url": running.url}, file="mounted")
        with connections.open_source(Source(method=Source.Method.MOUNTED, mounted_file="mounted")) as server:
            assert server.get("/version")["major"] == "1"
    assert running.asked == ["127.0.0.1"]


def test_no_proxy_takes_names_and_networks(shell):
    shell.set("HTTPS_PROXY", "http://127.0.0.1:1")
    shell.set("NO_PROXY", ".corp.invalid, 192.0.2.0/25")
    direct = ["https://api.corp.invalid", "https://192.0.2.7:6443", "https://localhost:6443", "https://[::1]"]
    assert [url for url in [*direct, "https://192.0.2.200"] if not http.proxy_for(url)] == direct


def in_seconds(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def test_a_short_lived_token_is_fetched_once(shell, plane):
    user = shell.plugin({"token": plane.tokens["prod"], "expirationTimestamp": in_seconds(200)})
    user["exec"]["provideClusterInfo"] = True
    shell.add_context("prod", user)
    assert 'prod" cannot get' in shell.kubectl_says()
    with connect.with_kubeconfig() as server:
        for _ in range(5):
            server.get("/apis")
    kubectls, ours = map(json.loads, shell.runs.read_text().splitlines())
    assert (ours["apiVersion"], ours["spec"]["interactive"]) == (kubectls["apiVersion"], False)
    assert ours["spec"]["cluster"]["server"] == kubectls["spec"]["cluster"]["server"]
    assert base64.b64decode(ours["spec"]["cluster"]["certificate-authority-data"]).decode() == plane.ca.strip()


@pytest.mark.parametrize("first", [{"token": "revoked"}, {"token": "old", "expirationTimestamp": in_seconds(-5)}])
def test_an_expired_or_refused_token_is_replaced(shell, plane, first):
    shell.add_context("prod", shell.plugin(first, {"token": plane.tokens["prod"]}))
    assert 'prod" cannot get' in shell.stowplan_says()
    assert len(shell.runs.read_text().splitlines()) == 2


def test_a_plugins_certificate(shell):
    shell.add_context("prod", shell.plugin({"clientCertificateData": CARLA.pem, "clientKeyData": CARLA.key_pem}))
    shell.both_are("carla")


def test_a_token_comes_before_a_plugin(shell, plane):
    shell.add_context("prod", shell.plugin({"token": plane.tokens["staging"]}) | {"token": plane.tokens["prod"]})
    shell.both_are("prod")
    assert not shell.runs.exists()


def test_a_missing_plugin_gives_its_install_hint(shell):
    plugin = {"apiVersion": EXEC_API, "command": "./absent", "interactiveMode": "Never", "installHint": "Ask ops."}
    shell.add_context("prod", {"exec": plugin})
    assert "Ask ops." in shell.stowplan_says()
