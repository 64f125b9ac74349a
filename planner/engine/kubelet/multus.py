"""What the network resources injector adds to a pod for its Multus networks."""

import json
from collections import Counter

from planner.kube.errors import InputError
from planner.kube.kinds import Obj, describe, dig, namespace_of
from planner.kube.objects import ObjectSet
from planner.kube.pods import Pod

NETWORK_ANNOTATIONS = ("v1.multus-cni.io/default-network", "k8s.v1.cni.cncf.io/networks")
_RESOURCE = "k8s.v1.cni.cncf.io/resourceName"
_NODE_SELECTOR = "k8s.v1.cni.cncf.io/nodeSelector"
_KIND = "NetworkAttachmentDefinition"


def inject(pod: Obj, objects: ObjectSet) -> Obj:
    """The pod with one device in its first container for each attachment. It is the same object if none is due.

    A resource that a container already asks for is left as written, so injecting twice changes nothing.
    """
    counts: Counter[str] = Counter()
    selector = {}
    for namespace, name in networks(pod):
        annotations = dig(objects.get(_KIND, name, namespace), "metadata", "annotations") or {}
        if resource := annotations.get(_RESOURCE):
            counts[resource] += 1
        if label := annotations.get(_NODE_SELECTOR):
            key, _, value = label.partition("=")
            selector[key.strip()] = value.strip()
    containers = dig(pod, "spec", "containers")
    if not containers or not (counts or selector):
        return pod
    amounts = (dig(each, "resources", part) or () for each in containers for part in ("requests", "limits"))
    stated = set().union(*amounts)
    spec = dict(pod["spec"])
    if added := {resource: str(count) for resource, count in counts.items() if resource not in stated}:
        resources = dict(containers[0].get("resources") or {})
        for part in ("requests", "limits"):
            resources[part] = (resources.get(part) or {}) | added
        spec["containers"] = [containers[0] | {"resources": resources}, *containers[1:]]
    if selector:
        spec["nodeSelector"] = (spec.get("nodeSelector") or {}) | selector
    return pod | {"spec": spec}


def devices_needed(pod: Pod, objects: ObjectSet) -> Counter[str]:
    """How many of each resource the pod's attachments take. An annotation that cannot be read names none."""
    try:
        attached = networks({"metadata": {"namespace": pod.namespace, "annotations": pod.annotations}})
    except InputError:
        return Counter()
    definitions = (objects.get(_KIND, name, namespace) for namespace, name in attached)
    return Counter(filter(None, (dig(each, "metadata", "annotations", _RESOURCE) for each in definitions)))


def network_warnings(pod: Obj, objects: ObjectSet) -> list[str]:
    return [
        f"The network {namespace}/{name} has no NetworkAttachmentDefinition in the snapshot or the draft, "
        "so no device is counted for it. A real cluster would not start a pod on a network that does not exist."
        for namespace, name in dict.fromkeys(networks(pod))
        if objects.get(_KIND, name, namespace) is None
    ]


def networks(pod: Obj) -> list[tuple[str, str]]:
    """The namespace and name of each attachment, repeats included."""
    annotations = dig(pod, "metadata", "annotations") or {}
    found = []
    for key in NETWORK_ANNOTATIONS:
        if text := str(annotations.get(key) or "").strip():
            try:
                found += [(namespace or namespace_of(pod), name) for namespace, name in _attachments(text)]
            except InputError as error:
                raise error.within(obj=describe(pod), field=f"metadata.annotations[{key}]") from None
    return found


def _attachments(text: str) -> list[tuple[str, str]]:
    if text[0] in "[{":
        try:
            return [(str(entry.get("namespace") or ""), str(entry["name"])) for entry in json.loads(text)]
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise InputError('expected a JSON list such as [{"name": "fronthaul"}]') from None
    found = []
    for item in filter(None, map(str.strip, text.split(","))):
        namespace, _, name = item.partition("@")[0].rpartition("/")
        if not name or "/" in namespace:
            raise InputError(f"{item!r:.80} is not a network; write NAME, NAMESPACE/NAME or NAME@INTERFACE")
        found.append((namespace, name))
    return found
