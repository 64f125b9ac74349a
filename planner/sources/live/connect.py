"""The ways to reach a cluster. Each gives an ApiServer; none sends a request yet."""

import base64
import os
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
import urllib3

from planner.kube.errors import InputError
from planner.kube.typed import decode
from planner.sources import http
from planner.sources.live import credentials, kubeconfig
from planner.sources.live.client import ApiServer
from planner.sources.live.credentials import Credential, ExecPlugin, Fetch, read_file
from planner.sources.live.endpoint import Endpoint
from planner.sources.live.kubeconfig import Entry, KubeContext, text

_PLUGIN_EXTENSION = "client.authentication.k8s.io/exec"


class _Impersonation(msgspec.Struct, rename="kebab"):
    user: str | None = msgspec.field(default=None, name="as")
    as_uid: str | None = None
    as_groups: list[str] | None = None
    as_user_extra: dict[str, list[str]] | None = None


def to_endpoint(endpoint: Endpoint) -> ApiServer:
    """Never through a proxy from the environment, which would hide the address from the guard."""
    return ApiServer(endpoint)


def with_kubeconfig(path: str | Path | None = None, context: str = "") -> ApiServer:
    """A kubeconfig that is trusted: it may run exec plugins and read files. By default, the one kubectl would use."""
    files = _files(path)
    config = kubeconfig.merged(files)
    if not (path or context or config.current) and "KUBERNETES_SERVICE_HOST" in os.environ:
        return in_cluster()
    try:
        if not any(map(os.path.exists, files)):
            raise InputError("there is no such kubeconfig")
        chosen = config.context(context)
        endpoint = _with_files(chosen)
        proxy = text(chosen.cluster, "proxy-url") or http.proxy_for(endpoint.server)
        if endpoint.server.startswith("http://") and not http.is_loopback(endpoint.server):
            return ApiServer(Endpoint(endpoint.server), proxy=proxy)  # as kubectl: no credential travels unencrypted
        return ApiServer(endpoint, _source_of_credentials(chosen, endpoint), proxy, _impersonating(chosen.user))
    except InputError as error:
        raise error.within(source=os.pathsep.join(map(str, files))) from None


def namespace_of(path: str | Path | None = None, context: str = "") -> str:
    """The context's namespace, if it names one."""
    try:
        return kubeconfig.merged(_files(path)).context(context).namespace
    except InputError:
        return ""  # connecting says what is wrong


def _files(path: str | Path | None) -> list[Path]:
    return [Path(os.path.expanduser(path))] if path else kubeconfig.default_files()


def in_cluster() -> ApiServer:
    """The service account of the pod that this process runs in."""
    from kubernetes.client import Configuration  # slow to import
    from kubernetes.config import ConfigException, load_incluster_config

    configuration = Configuration()
    try:
        load_incluster_config(configuration)
    except ConfigException as error:
        raise InputError(f"Stowplan is not running in a pod with a service account. {error}") from None
    endpoint = Endpoint(configuration.host, ca=read_file(Path(str(configuration.ssl_ca_cert))))
    return ApiServer(endpoint, credentials.from_client(configuration))


def _with_files(context: KubeContext) -> Endpoint:
    def read(entry: Entry, key: str) -> str:
        return read_file(Path(entry[key])) if entry.get(key) else ""

    written = context.endpoint()
    endpoint = msgspec.structs.replace(
        written,
        ca=written.ca or read(context.cluster, "certificate-authority"),
        certificate=written.certificate or read(context.user, "client-certificate"),
        key=written.key or read(context.user, "client-key"),
    )
    if not endpoint.server:
        raise InputError(f"the cluster of context {context.name!r:.80} has no `server`")
    if "://" not in endpoint.server:
        return msgspec.structs.replace(endpoint, server=f"http://{endpoint.server}")
    return endpoint


def _source_of_credentials(context: KubeContext, endpoint: Endpoint) -> Fetch | None:
    """In kubectl's order. None where the endpoint's own token or certificate is all there is."""
    user = context.user
    if user.get("tokenFile") and (os.path.exists(user["tokenFile"]) or not endpoint.token):
        return credentials.from_file(Path(user["tokenFile"]))
    if endpoint.token:
        return None
    if text(user, "username"):
        basic = urllib3.make_headers(basic_auth=f"{user['username']}:{text(user, 'password')}")["authorization"]
        return partial(Credential, basic)
    if user.get("auth-provider"):
        return _auth_provider(user["auth-provider"], endpoint.server)
    if user.get("exec") and not endpoint.certificate:
        plugin = decode(user["exec"], ExecPlugin, "exec")
        return partial(plugin.run, _cluster_info(context.cluster, endpoint))
    return None


def _cluster_info(cluster: Entry, endpoint: Endpoint) -> Entry:
    """What a plugin with `provideClusterInfo` is told."""
    extensions = [item for item in cluster.get("extensions") or () if isinstance(item, dict)]
    info = {
        "server": endpoint.server,
        "tls-server-name": endpoint.tls_name,
        "insecure-skip-tls-verify": endpoint.insecure,
        "certificate-authority-data": base64.b64encode(endpoint.ca.encode()).decode(),
        "proxy-url": cluster.get("proxy-url"),
        "config": next((item.get("extension") for item in extensions if item.get("name") == _PLUGIN_EXTENSION), None),
    }
    return {key: value for key, value in info.items() if value}


def _auth_provider(provider: Any, server: str) -> Fetch:
    """The client knows how each provider renews its token."""
    from kubernetes.client import Configuration
    from kubernetes.config import load_kube_config_from_dict

    configuration = Configuration()
    alone = {
        "clusters": [{"name": "only", "cluster": {"server": server}}],
        "users": [{"name": "only", "user": {"auth-provider": provider}}],
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
    }
    try:
        load_kube_config_from_dict(alone, "only", configuration, persist_config=False)
    except Exception as error:  # the loader checks no types, and its messages can quote a credential
        raise InputError(f"its auth provider gave no token ({type(error).__name__})") from None
    return credentials.from_client(configuration)


def _impersonating(user: Entry) -> list[tuple[str, str]]:
    asked = decode(user, _Impersonation)
    headers = [("Impersonate-User", asked.user or ""), ("Impersonate-Uid", asked.as_uid or "")]
    headers += [("Impersonate-Group", group) for group in asked.as_groups or ()]
    for key, values in (asked.as_user_extra or {}).items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    return [(name, value) for name, value in headers if value]
