"""Knative's Service, with the defaults that Knative ships."""

from collections.abc import Iterator

from planner.kube.errors import InputError
from planner.kube.fields import numbers
from planner.kube.meta import HOSTNAME, Obj, annotations_of, dig, with_field
from planner.kube.pod_fields import POD_SPEC, TEMPLATE
from planner.kube.record import SIDE_BY_SIDE, Kind, Lookup, PodSet, Workload
from planner.kube.templates import template_hash
from planner.kube.workloads import parts

_GROUP = "serving.knative.dev"
_TEMPLATE = TEMPLATE | {"spec": POD_SPEC | numbers("containerConcurrency timeoutSeconds")}
_SPREAD = ("affinity", "podAntiAffinity", "preferredDuringSchedulingIgnoredDuringExecution")


def revision_template(name: str, template: Obj) -> Obj:
    """With the queue proxy, and Knative's preference for one pod of a revision on each node."""
    requests = {"cpu": "25m"} | _proxy_size(template, "request")
    proxy = parts.container("queue-proxy", "queue", requests, _proxy_size(template, "limit"))
    revision = {f"{_GROUP}/revision": f"{name}-{template_hash(template)[:5]}"}
    if not dig(template, "spec", "affinity"):
        term = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": revision}}
        template = parts.appended(template, _SPREAD, {"weight": 100, "podAffinityTerm": term})
    labels = revision | {f"{_GROUP}/service": name, f"{_GROUP}/configuration": name}
    return parts.appended(parts.labelled(template, labels), ("containers",), proxy)


def _proxy_size(template: Obj, bound: str) -> dict[str, str]:
    annotations = annotations_of(template)
    keys = {name: f"queue.sidecar.{_GROUP}/{name}-resource-{bound}" for name in ("cpu", "memory", "ephemeral-storage")}
    return {name: annotations[key] for name, key in keys.items() if annotations.get(key)}


def _scale(template: Obj, default: int, *keys: str) -> int:
    for key in (f"autoscaling.knative.dev/{key}" for key in keys):
        if (value := annotations_of(template).get(key)) is not None:
            if not (value.isdecimal() and len(value) < 10):
                raise InputError(
                    f"{value!r:.40} is not a whole number", field=f"spec.template.metadata.annotations[{key}]"
                )
            return int(value)
    return default


def _pod_sets(service: Obj, objects: Lookup) -> Iterator[PodSet]:
    name, spec = parts.name_and_spec(service)
    template = spec.get("template") or {}
    count = max(_scale(template, 0, "min-scale", "minScale"), _scale(template, 1, "initial-scale", "initialScale"))
    if written := dig(template, "spec", "containers"):
        named = [
            {"name": f"user-container-{index}" if written[1:] else "user-container"} | each
            for index, each in enumerate(written)
        ]
        template = revision_template(name, with_field(template, ("spec", "containers"), named))
    yield PodSet(name, template, count, autoscaled=True)


_WORKLOAD = Workload(_pod_sets, pace=lambda service: SIDE_BY_SIDE)
KINDS = [
    Kind("Service", _GROUP, "services", True, {"spec": {"template": _TEMPLATE}}, namesake=True, workload=_WORKLOAD),
    Kind(
        "Configuration",
        _GROUP,
        "configurations",
        True,
        {"spec": {"template": _TEMPLATE}},
        namesake=True,
        workload=_WORKLOAD,
    ),
    Kind("Revision", _GROUP, "revisions", True, namesake=True),  # it links a Service to its pods
]
