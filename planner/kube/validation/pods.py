"""Rules for the pod fields that Stowplan reads."""

from planner.kube import names
from planner.kube.validation import resources
from planner.kube.validation.metadata import check_label_selector
from planner.kube.validation.placement import check_placement
from planner.kube.validation.report import REQUIRED, Field

_RESTART_POLICIES = ("Always", "OnFailure", "Never")


def check_pod(pod: Field) -> None:
    spec = pod["spec"]
    check_pod_spec(spec, is_pod=True)
    if spec["nodeName"] and spec["schedulingGates"]:
        spec["nodeName"].forbidden("cannot be set until all schedulingGates have been cleared")


def check_pod_spec(spec: Field, is_pod: bool = False) -> None:
    declared = resources.check_pod_claims(spec["resourceClaims"])
    spec["containers"].need()
    seen = set()
    for container in (*spec["containers"], *spec["initContainers"]):
        if container["name"].text in seen:
            container["name"].duplicate(container["name"].text)
        seen.add(container["name"].text)
        _check_container(container, is_pod)
        resources.check_used_claims(container["resources"]["claims"], declared)
    _check_restarts(spec)
    _check_host_ports(spec, is_pod)
    resources.check_pod_resources(spec, is_pod)
    resources.check_resources(spec["overhead"].holding({"limits": spec["overhead"].value}))
    check_placement(spec)
    _check_volumes(spec["volumes"])
    for name in ("nodeName", "priorityClassName", "runtimeClassName"):
        if spec[name]:
            spec[name].check(names.dns_subdomain)
    if spec["preemptionPolicy"]:
        spec["preemptionPolicy"].one_of("PreemptLowerPriority", "Never")
    if spec["os"].is_set:
        spec["os"]["name"].need()
        spec["os"].holding(spec["os"]["name"].text).one_of("", "linux", "windows")
    gates = spec["schedulingGates"].holding([gate["name"].text for gate in spec["schedulingGates"]])
    gates.unique()
    for gate in gates:
        gate.check(names.qualified_name)


def _check_container(container: Field, is_pod: bool) -> None:
    container["name"].need(names.dns_label)
    if not container["image"]:
        container["image"].refused_but_harmless(REQUIRED, "Required value")
    resources.check_resources(container["resources"], copy_limits=is_pod)
    for port in container["ports"]:
        port["containerPort"].need()
        for number in (port["containerPort"], port["hostPort"]):
            if not 0 <= number.number <= 65535:
                number.invalid("must be between 1 and 65535, inclusive")
        port["protocol"].one_of("", "SCTP", "TCP", "UDP")


def _check_restarts(spec: Field) -> None:
    spec["restartPolicy"].one_of("", *_RESTART_POLICIES)
    for container in (*spec["containers"], *spec["initContainers"]):
        policy, rules = container["restartPolicy"], container["restartPolicyRules"]
        if policy.is_set and (spec.since(34) or rules):
            policy.one_of(*_RESTART_POLICIES)
        elif policy.is_set and container.path.startswith(spec["initContainers"].path):
            policy.one_of("Always")
        elif policy.is_set:
            policy.forbidden("may only be set for init containers before Kubernetes 1.34")
        elif rules:
            policy.required("needed with restartPolicyRules")
        for rule in rules:
            rule["action"].one_of("Restart", "RestartAllContainers")
            if rule["exitCodes"].is_set:
                rule["exitCodes"]["operator"].one_of("In", "NotIn")
            else:
                rule["exitCodes"].required()


def _check_host_ports(spec: Field, is_pod: bool) -> None:
    # Init containers run one at a time, so each is checked by itself.
    for group in (list(spec["containers"]), *([container] for container in spec["initContainers"])):
        taken = set()
        for port in (port for container in group for port in container["ports"]):
            host, inside = port["hostPort"], port["containerPort"].number
            number = host.number or (inside if is_pod and spec["hostNetwork"] else 0)
            key = f"{port['protocol'].text or 'TCP'}/{port['hostIP'].text}/{number}"
            if number and key in taken:
                host.duplicate(key)
            taken.add(key)
    if not spec["hostNetwork"]:
        return
    for container in spec["containers"]:
        for port in container["ports"]:
            if port["hostPort"] and port["hostPort"].number != port["containerPort"].number:
                port["hostPort"].invalid("must match `containerPort` when `hostNetwork` is true")


def _check_volumes(volumes: Field) -> None:
    volumes.unique("name")
    for volume in volumes:
        volume["name"].need(names.dns_label)
        if len(volume.value.keys() - {"name"}) > 1:
            volume[max(volume.value.keys() - {"name"})].forbidden("may not specify more than 1 volume type")
        if volume["persistentVolumeClaim"].is_set:
            volume["persistentVolumeClaim"]["claimName"].need()
        template = volume["ephemeral"]["volumeClaimTemplate"]
        if template.is_set:
            check_volume_claim(template)
        elif volume["ephemeral"].is_set:
            template.required()


def check_volume_claim(claim: Field) -> None:
    spec = claim["spec"]
    modes = spec["accessModes"]
    storage = spec["resources"]["requests"].entry("storage")
    if not modes:
        modes.refused_but_harmless(REQUIRED, "Required value: at least 1 access mode is required")
    for mode in modes:
        modes.holding(mode.text).one_of("ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod")
    if "ReadWriteOncePod" in (modes.value or ()) and len(set(modes.value)) > 1:
        modes.forbidden("may not use ReadWriteOncePod with other access modes")
    reported = spec["resources"].entry("storage")
    if not storage.is_set:
        reported.refused_but_harmless(REQUIRED, "Required value")
    elif storage.value <= 0 and storage.path not in claim.report.unreadable:
        reported.holding(storage.value).invalid("must be greater than zero")
    resources.warn_of_milli_bytes(spec["resources"]["requests"])
    check_label_selector(spec["selector"])
    if spec["storageClassName"]:
        spec["storageClassName"].check(names.dns_subdomain)
    if spec["volumeMode"].is_set:
        spec["volumeMode"].one_of("Block", "Filesystem")
