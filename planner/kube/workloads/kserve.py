"""KServe's InferenceService and its runtimes, with the defaults that KServe ships."""

from collections.abc import Iterator

from planner.kube.fields import ANNOTATIONS, ANY, DIGESTED, INT_OR_TEXT, LABELS, Narrowed, flags, numbers, text
from planner.kube.meta import Obj, annotations_of, dig, labels_of, name_of
from planner.kube.pod_fields import CONTAINER, POD_SPEC
from planner.kube.record import AT_ONCE, SIDE_BY_SIDE, Kind, Lookup, Pace, PodSet, Undetermined, Workload
from planner.kube.workloads import parts
from planner.kube.workloads.knative import revision_template

_GROUP = "serving.kserve.io"
_MAIN = "kserve-container"
# An older way to name a model's format.
_FORMATS = (
    "sklearn",
    "xgboost",
    "tensorflow",
    "pytorch",
    "triton",
    "onnx",
    "huggingface",
    "pmml",
    "lightgbm",
    "paddle",
)
_SERVED = ("model", "art", "alibi", *_FORMATS)
_DEFAULT_SIZE = {"cpu": "1", "memory": "2Gi"}
_DOWNLOADER = parts.container(
    "storage-initializer",
    "kserve/storage-initializer",
    {"cpu": "100m", "memory": "100Mi"},
    {"cpu": "1", "memory": "1Gi"},
)


def _without_address(uri: str) -> str:
    """A model's address may hold a signature. Only a claim's name bears on where it runs."""
    scheme, _, rest = uri.partition("://")
    return f"pvc://{rest.partition('/')[0]}" if scheme == "pvc" else "elsewhere://"


_MODEL = (
    CONTAINER
    | text("runtime protocolVersion")
    | {"modelFormat": text("name version"), "storageUri": Narrowed(str, _without_address)}
)
_MARKS = {"labels": LABELS, "annotations": ANNOTATIONS}
_COMPONENT = {
    **POD_SPEC,
    **_MARKS,
    **numbers("minReplicas maxReplicas"),
    **dict.fromkeys(_SERVED, _MODEL),
    "workerSpec": {},
    "deploymentStrategy": {"type": str, "rollingUpdate": {"maxSurge": INT_OR_TEXT, "maxUnavailable": INT_OR_TEXT}},
    "metadata": _MARKS,  # holds the digest
    DIGESTED: ANY,
}
_SERVICE = {
    "spec": dict.fromkeys(("predictor", "transformer", "explainer"), _COMPONENT),
    "status": text("deploymentMode"),
}
_SUPPORTED = text("name version") | {"autoSelect": bool, "priority": int}
_RUNTIME = {
    "spec": POD_SPEC
    | _MARKS
    | flags("disabled multiModel")
    | {"supportedModelFormats": [_SUPPORTED], "protocolVersions": [str], "workerSpec": {}}
}


def _mode(service: Obj) -> str:
    return (
        dig(service, "status", "deploymentMode") or annotations_of(service).get(f"{_GROUP}/deploymentMode") or "Knative"
    )


def _pod_sets(service: Obj, objects: Lookup) -> Iterator[PodSet]:
    name, spec = parts.name_and_spec(service)
    if annotations_of(service).get(f"{_GROUP}/stop") == "true":
        return
    if _mode(service) == "ModelMesh" or dig(spec, "predictor", "workerSpec") is not None:
        raise Undetermined("Stowplan does not work out the pods of ModelMesh, or of a predictor on several nodes")
    for role in ("predictor", "transformer", "explainer"):
        if (component := spec.get(role)) is None and role != "predictor":
            continue
        template, doubt = _template(service, component or {}, objects)
        if _mode(service) in ("Knative", "Serverless") and template["spec"].get("containers"):
            template = revision_template(f"{name}-{role}", template)
        labels = {f"{_GROUP}/inferenceservice": name, "component": role}
        count = max(parts.number(component, "minReplicas"), 1)  # one that scales to zero still starts with a pod
        yield PodSet(f"{name}-{role}", template, count, labels, name=role, autoscaled=True, doubt=doubt)


def _template(service: Obj, component: Obj, objects: Lookup) -> tuple[Obj, str]:
    template = _as_template(component)
    doubt = ""
    template = parts.overlaid({"metadata": {"labels": labels_of(service)}}, template)
    field = next((field for field in _SERVED if field in component), None)
    if field is None:
        main, *others = component.get("containers") or [None]
        if main:
            sized = parts.overlaid({"resources": {"requests": _DEFAULT_SIZE, "limits": _DEFAULT_SIZE}}, main)
            template["spec"] = template["spec"] | {"containers": [{"name": _MAIN} | sized, *others]}
        return template, doubt
    model = {"modelFormat": {"name": field}} | component[field]
    runtime = _runtime(model, parts.namespace(service), objects)
    if runtime is None:
        wanted = model.get("runtime") or f"for {dig(model, 'modelFormat', 'name')}"
        doubt = f"its serving runtime {wanted} is in neither the snapshot nor the draft"
    own = {key: value for key, value in model.items() if key in CONTAINER} | {"name": _MAIN}
    base = parts.overlaid(_as_template(dig(runtime, "spec") or {}), {"spec": {"containers": [own]}})
    template = parts.overlaid(base, template)
    storage = model.get("storageUri") or ""
    if storage.startswith("pvc://"):
        return parts.appended(template, ("volumes",), parts.claim_volume("kserve-pvc-source", storage[6:])), doubt
    return parts.appended(template, ("initContainers",), *([_DOWNLOADER] if storage else [])), doubt


def _as_template(holder: Obj) -> Obj:
    marks = {field: holder[field] for field in _MARKS if field in holder}
    spec = {key: value for key, value in holder.items() if key in POD_SPEC}
    return {"metadata": parts.overlaid(marks, holder.get("metadata")), "spec": spec}


def _runtime(model: Obj, namespace: str, objects: Lookup) -> Obj | None:
    """The one that it names, or else the best that offers itself: in its namespace, of high priority, and new."""
    if name := model.get("runtime"):
        return objects.get("ServingRuntime", name, namespace) or objects.get("ClusterServingRuntime", name)
    local = [each for each in objects.of("ServingRuntime") if parts.namespace(each) == namespace]
    for runtimes in (local, objects.of("ClusterServingRuntime")):
        offers = [
            (offer.get("priority") or 0, dig(runtime, "metadata", "creationTimestamp") or "", runtime)
            for runtime in sorted(runtimes, key=name_of)
            for offer in _offers(runtime.get("spec") or {}, model)
        ]
        if offers:
            return max(offers, key=lambda offer: offer[:2])[2]
    return None


def _offers(runtime: Obj, model: Obj) -> list[Obj]:
    wanted = model["modelFormat"]
    protocol = model.get("protocolVersion")
    if runtime.get("disabled") or runtime.get("multiModel") or "workerSpec" in runtime:
        return []
    if protocol and protocol not in (runtime.get("protocolVersions") or [protocol]):
        return []
    return [
        offer
        for offer in runtime.get("supportedModelFormats") or ()
        if offer.get("autoSelect")
        and offer.get("name") == wanted.get("name")
        and wanted.get("version") in (None, offer.get("version"))
    ]


def _pace(service: Obj) -> Pace:
    if _mode(service) in ("Knative", "Serverless"):
        return SIDE_BY_SIDE
    strategy = dig(service, "spec", "predictor", "deploymentStrategy") or {}
    rolling = strategy.get("rollingUpdate") or {}
    return (
        AT_ONCE
        if strategy.get("type") == "Recreate"
        else (rolling.get("maxSurge", "25%"), rolling.get("maxUnavailable", "25%"))
    )


KINDS = [
    Kind("InferenceService", _GROUP, "inferenceservices", True, _SERVICE, workload=Workload(_pod_sets, pace=_pace)),
    Kind("ServingRuntime", _GROUP, "servingruntimes", True, _RUNTIME),
    Kind("ClusterServingRuntime", _GROUP, "clusterservingruntimes", False, _RUNTIME),
]
