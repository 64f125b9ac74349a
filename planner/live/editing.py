"""Applies a form's or a request's fields to a source, checking each. Nothing is saved here."""

from collections.abc import Mapping
from typing import Any

from django.utils import timezone

from planner.inventory.models import Cluster
from planner.inventory.services import check_cluster_name
from planner.kube.errors import InputError
from planner.live import connections, schedules
from planner.live.models import Source
from planner.sources.live.endpoint import Endpoint, as_pem
from planner.sources.live.kubeconfig import from_kubeconfig

MOST_DAYS = 36500
_RETENTION = ("keep_all_days", "keep_daily_days", "keep_weekly_days")
_CONNECTION = frozenset({"method", "server", "ca", "token", "kubeconfig", "context", "mounted_file"})


def new_source(cluster_name: str) -> Source:
    name = check_cluster_name(cluster_name)
    cluster = Cluster.objects.filter(name=name).first() or Cluster(name=name)
    if cluster.is_demo:
        raise InputError(f"{name} is a made-up cluster; choose another name", field="cluster")
    if Source.objects.filter(cluster__name=name).exists():
        raise InputError(f"{name} already has a source; edit that one", field="cluster")
    return Source(cluster=cluster)


def apply(source: Source, fields: Mapping[str, Any]) -> None:
    """A field that is absent stays as it is, and so does a credential that is left empty."""
    if source.pk is None or _CONNECTION & fields.keys():
        _apply_connection(source, fields)
    for name in ("kubelet_configs", *_RETENTION):
        if fields.get(name) is not None:
            setattr(source, name, fields[name])
    schedule = schedules.normalized(fields.get("schedule", source.schedule))
    if schedule != source.schedule:
        source.schedule = schedule
        source.next_run_at = schedules.next_after(schedule, timezone.now())


def _apply_connection(source: Source, fields: Mapping[str, Any]) -> None:
    method = fields.get("method") or (source.method if source.pk else _implied_method(fields))
    stored = source.pk is not None and method == source.method
    context = fields.get("context", source.context if stored else "")
    endpoint, mounted_file = None, ""
    if method == Source.Method.TOKEN:
        endpoint = _token_endpoint(source, fields, stored)
        context = ""
    elif method == Source.Method.KUBECONFIG:
        if content := fields.get("kubeconfig"):
            endpoint = from_kubeconfig(content.encode() if isinstance(content, str) else content, context)
            _check_address(endpoint.server, "kubeconfig")
        elif stored and context == source.context:
            return
        else:
            reason = "only one context was stored, so give the kubeconfig again" if stored else "give a kubeconfig"
            raise InputError(reason, field="kubeconfig")
    elif method == Source.Method.MOUNTED:
        mounted_file = connections.mounted_path(fields.get("mounted_file", source.mounted_file)).name
    else:
        context = ""
    source.method, source.context, source.mounted_file = method, context, mounted_file
    source.server, source.credentials = (endpoint.server, connections.seal(endpoint)) if endpoint else ("", b"")


def _implied_method(fields: Mapping[str, Any]) -> str:
    if fields.get("kubeconfig"):
        return Source.Method.KUBECONFIG
    return Source.Method.MOUNTED if fields.get("mounted_file") else Source.Method.TOKEN


def _token_endpoint(source: Source, fields: Mapping[str, Any], stored: bool) -> Endpoint:
    server = fields.get("server", source.server if stored else "").strip().rstrip("/")
    token = fields.get("token", "").strip().removeprefix("Bearer ")
    ca = as_pem(fields.get("ca", ""))
    _check_address(server, "server")
    if stored and server == source.server and not (token and ca):
        try:
            old = connections.stored_endpoint(source)
            token = token or old.token
            ca = ca or old.ca
        except InputError:
            if not token:
                raise
    if not token:
        # Otherwise an edit could send a token that nobody may see to a server of the editor's choosing.
        reason = "a stored token is never sent to a new address; enter it again" if stored else "give a token"
        raise InputError(reason, field="token")
    endpoint = Endpoint(server, ca, token)
    endpoint.check()
    return endpoint


def _check_address(url: str, field: str) -> None:
    try:
        if len(url) > 500:
            raise InputError("The address is longer than 500 characters.")
        connections.check_address(url)
    except InputError as error:
        raise error.within(field=field) from None
