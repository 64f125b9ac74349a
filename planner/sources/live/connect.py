"""The ways to reach a cluster. Each gives an ApiServer; none sends a request yet."""

import logging
import os
import threading
from pathlib import Path
from typing import Any

from planner.kube.errors import InputError
from planner.sources.live.client import ApiServer
from planner.sources.live.endpoint import Endpoint


def to_endpoint(endpoint: Endpoint) -> ApiServer:
    configuration = _configuration()
    configuration.host = endpoint.server
    configuration.proxy = None  # a proxy from the environment would hide the address from the guard
    configuration.verify_ssl = not endpoint.insecure
    configuration.tls_server_name = endpoint.tls_name or None
    if endpoint.token:
        configuration.api_key["BearerToken"] = f"Bearer {endpoint.token}"
    server = ApiServer(configuration)
    server.pool.connection_pool_kw["ssl_context"] = endpoint.tls_context()
    return server


def with_kubeconfig(path: str | Path | None = None, context: str = "") -> ApiServer:
    """A kubeconfig that is trusted: it may run exec plugins and read files. By default, the one kubectl would use."""
    from kubernetes.config import ConfigException, load_kube_config

    name = str(path or os.environ.get("KUBECONFIG") or "~/.kube/config")
    if not any(os.path.exists(os.path.expanduser(part)) for part in name.split(os.pathsep)):
        if not path and "KUBERNETES_SERVICE_HOST" in os.environ:
            return in_cluster()
        raise InputError("there is no such kubeconfig", source=name)
    configuration = _configuration()
    try:
        with _PluginFailures() as failures:
            load_kube_config(name, context or None, configuration, persist_config=False)
    except ConfigException as error:
        # Its text can end with the entry in which something was expected, credentials and all.
        reason = str(error).partition("/{")[0].removeprefix("Invalid kube-config file. ")
        raise InputError(f"the kubeconfig cannot be used: {reason:.300}", source=name) from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", source=str(error.filename or name)) from None
    except Exception as error:  # the loader checks no types, and a parser's message could quote a credential
        raise InputError(f"this is not a valid kubeconfig ({type(error).__name__})", source=name) from None
    if failures:
        raise InputError(f"its exec plugin failed: {failures[0]:.500}", source=name)
    return ApiServer(configuration)


class _PluginFailures(logging.Handler):
    """The client only logs that an exec plugin failed, and goes on without credentials."""

    def __enter__(self) -> list[str]:
        self.messages: list[str] = []
        self.thread = threading.get_ident()
        logging.getLogger().addHandler(self)
        return self.messages

    def __exit__(self, *error: object) -> None:
        logging.getLogger().removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.ERROR and record.thread == self.thread:
            self.messages.append(record.getMessage())


def in_cluster() -> ApiServer:
    """The service account of the pod that this process runs in."""
    from kubernetes.config import ConfigException, load_incluster_config

    configuration = _configuration()
    try:
        load_incluster_config(configuration)
    except ConfigException as error:
        raise InputError(f"Stowplan is not running in a pod with a service account. {error}") from None
    configuration.proxy = None
    return ApiServer(configuration)


def _configuration() -> Any:
    from kubernetes.client import Configuration  # slow to import

    return Configuration()
