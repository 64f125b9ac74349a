"""Small written scenarios for what the seeded generator never makes. record_features.py records them."""

from scenarios import DRA, HOST, ZONE, Scenario, cel, obj

STORAGE, DRIVER, DISK, GPUS = "storage.k8s.io/v1", "gpu.example.com", "disk.example.com", "example.com/gpu"
SCENARIOS = {}


def scenario(make):
    SCENARIOS[make.__name__.replace("_", "-")] = make
    return make


def node(name, zone="a", cpu="8", labels=None, **more):
    room = {"cpu": cpu, "memory": "32Gi", "pods": "110"} | more
    labels = {HOST: name} | ({ZONE: zone} if zone else {}) | (labels or {})
    return obj("v1", "Node", name, labels=labels, status={"capacity": room, "allocatable": room})


def three_nodes():
    return [node("n1", "a"), node("n2", "b", "12"), node("n3", "c", "16")]


def container(name="main", cpu="1", limits=None, **more):
    resources = {"requests": {"cpu": cpu, "memory": "1Gi"}} | ({"limits": limits} if limits else {})
    return {"name": name, "image": "example.com/app:1", "resources": resources, **more}


def pod(name, cpu="1", limits=None, labels=None, **spec):
    spec = {"terminationGracePeriodSeconds": 0, "containers": [container(cpu=cpu, limits=limits)]} | spec
    return obj("v1", "Pod", name, "default", labels, spec=spec)


def running(name, on, cpu="1", minute=0, **spec):
    status = {"phase": "Running", "startTime": f"2026-01-01T00:{minute:02}:00Z"}
    return pod(name, cpu, nodeName=on, **spec) | {"status": status}


def with_meta(item, **fields):
    return item | {"metadata": item["metadata"] | fields}


def terminating(item):
    return with_meta(item, deletionTimestamp="2026-01-01T01:00:00Z")


def among(key, *values):
    return {"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": list(values)}]}]}


# Devices


def device_class(name="gpu", selector=f'device.driver == "{DRIVER}"', **spec):
    return obj(DRA, "DeviceClass", name, spec={"selectors": cel(selector), **spec})


def gpus(*numbers, **more):
    return [{"name": f"gpu-{i}", "attributes": {"index": {"int": i}}, **more} for i in numbers]


def resource_slice(pool, devices, part=0, of=1, generation=1, **where):
    spec = {"driver": DRIVER, "pool": {"name": pool, "generation": generation, "resourceSliceCount": of}}
    return obj(DRA, "ResourceSlice", f"{pool}-{part}", spec=spec | {"devices": devices} | (where or {"nodeName": pool}))


def claim(name, devices=None, **request):
    requests = [{"name": "gpu", "exactly": {"deviceClassName": "gpu", **request}}]
    return obj(DRA, "ResourceClaim", name, "default", spec={"devices": devices or {"requests": requests}})


def user(name, *claims, **spec):
    return pod(name, resourceClaims=[{"name": each, "resourceClaimName": each} for each in claims], **spec)


def claiming(name, devices=None, **request):
    return [claim(name, devices, **request), user(name, name)]


def allocated(name, pool, device, where=None, **status):
    results = [{"request": "gpu", "driver": DRIVER, "pool": pool, "device": device}]
    allocation = {"devices": {"results": results}} | ({"nodeSelector": where} if where else {})
    allocation["allocationTimestamp"] = "2026-01-01T00:00:00Z"  # else the scheduler adds one, which is refused
    held = with_meta(claim(name), finalizers=["resource.kubernetes.io/delete-protection"])
    return held | {"status": {"allocation": allocation, **status}}


def extended_cluster():
    return [
        node("dra-1"),
        node("dra-2", cpu="12"),
        node("plugin", **{GPUS: "2"}),
        node("was-plugin", cpu="16", **{GPUS: "0"}),
        node("plain"),
        device_class(extendedResourceName=GPUS),
        resource_slice("dra-1", gpus(*range(6))),
        resource_slice("dra-2", gpus(0, 1)),
        resource_slice("was-plugin", gpus(0, 1)),
    ]


@scenario
def extended_resources():
    draft = [pod(f"p{i}", limits={GPUS: count}) for i, count in enumerate((1, 2, 2, 7, 3, 2, 1, 1, 1))]
    return Scenario(extended_cluster(), [pod("old", limits={GPUS: 1})], draft)


@scenario
def extended_containers():
    one, implicit = {GPUS: 1}, {"deviceclass.resource.kubernetes.io/gpu": 1}
    draft = [
        pod("init", limits=one, initContainers=[container("init", limits={GPUS: 2})], nodeSelector={HOST: "dra-1"}),
        pod("two", containers=[container("a"), container("b", limits=one), container("c", limits=one)]),
        claim("own"),
        user("both", "own", limits=one),
        pod("implicit", limits=implicit),
        pod("zero", limits={GPUS: 0}),
        pod("other", limits={"example.com/fpga": 1}),
    ]
    return Scenario(extended_cluster(), [], draft)


@scenario
def extended_scores():
    strategy = {"type": "MostAllocated", "resources": [{"name": "cpu", "weight": 1}, {"name": GPUS, "weight": 5}]}
    config = [{"name": "NodeResourcesFit", "args": {"scoringStrategy": strategy}}]
    draft = [pod(f"p{i}", limits={GPUS: 1}) for i in range(5)]
    return Scenario(extended_cluster(), [], draft, {"schedulerName": "default-scheduler", "pluginConfig": config})


@scenario
def extended_preemption():
    cluster = [node("dra"), node("plugin", **{GPUS: "1"}), device_class(extendedResourceName=GPUS)]
    low = [pod(f"low-{i}", limits={GPUS: 1}, priorityClassName="low") for i in range(2)]
    draft = [pod(f"high-{i}", limits={GPUS: 1}, priorityClassName="high") for i in range(2)]
    return Scenario([*cluster, resource_slice("dra", gpus(0))], low, draft)


@scenario
def per_device_nodes():
    devices = [
        *gpus(0, nodeName="n1"),
        *gpus(1, 2, nodeSelector=among(ZONE, "a", "b")),
        *gpus(3, nodeSelector=among(ZONE, "b", "c")),
        *gpus(4, 5, allNodes=True),
        *gpus(6, nodeName="n3"),
    ]
    cluster = [*three_nodes(), device_class(), resource_slice("rack", devices, perDeviceNodeSelection=True)]
    draft = [
        *claiming("all", allocationMode="All", selectors=cel(f'device.attributes["{DRIVER}"].index in [0, 5]')),
        *claiming("four", count=4),
        user("sharer", "four"),
        *claiming("two", count=2),
        *claiming("one"),
        *claiming("last"),
    ]
    return Scenario(cluster, [], draft)


@scenario
def split_pools():
    cluster = [
        *three_nodes(),
        device_class(),
        resource_slice("n1", gpus(0, 1), 0, of=2),
        resource_slice("n1", gpus(2, 3), 1, of=2),
        resource_slice("n2", gpus(0, 1), of=2),
        resource_slice("n3", gpus(0), 0, of=2, generation=2),
        resource_slice("n3", gpus(1, 2), 1, of=2),
    ]
    draft = [
        *claiming("all", allocationMode="All"),
        claim("all-on-n1", allocationMode="All"),
        user("all-on-n1", "all-on-n1", nodeSelector={HOST: "n1"}),
        *claiming("two", count=2),
        *claiming("one"),
        *claiming("more"),
    ]
    return Scenario(cluster, [], draft)


@scenario
def pool_across_nodes():
    cluster = [*three_nodes(), device_class()]
    cluster += [resource_slice("rack", gpus(2 * i, 2 * i + 1), i, of=2, nodeName=f"n{i + 1}") for i in range(2)]
    draft = [*claiming("all", allocationMode="All"), *claiming("three", count=3), *claiming("two", count=2)]
    return Scenario(cluster, [], draft)


@scenario
def allocated_claims():
    others = [{"apiGroup": "example.com", "resource": "jobs", "name": "job", "uid": "1"}]
    cluster = [
        *three_nodes(),
        device_class(),
        *(resource_slice(name, gpus(0, 1, 2)) for name in ("n1", "n2")),
        allocated("held", "n1", "gpu-0", among(HOST, "n1"), reservedFor=others),
        allocated("vanished", "n9", "gpu-0", among(HOST, "n9"), reservedFor=others),
        allocated("anywhere", "fabric", "gpu-0", reservedFor=others),
    ]
    draft = [
        *(user(name, name) for name in ("held", "vanished", "anywhere")),
        claim("two", count=2),
        user("held-and-two", "held", "two"),
        user("too-big", "held", cpu="10"),
        user("two", "two"),
    ]
    return Scenario(cluster, [], draft)


@scenario
def taint_rules():
    def rule(name, effect="NoSchedule", **selector):
        spec = {"taint": {"key": f"example.com/{name}", "value": "yes", "effect": effect}}
        return obj("resource.k8s.io/v1alpha3", "DeviceTaintRule", name, spec=spec | selector)

    cluster = [
        *three_nodes(),
        device_class(),
        device_class("third", f'device.attributes["{DRIVER}"].index == 2'),
        *(resource_slice(name, gpus(0, 1, 2, 3)) for name in ("n1", "n2", "n3")),
        rule("pool", deviceSelector={"driver": DRIVER, "pool": "n3"}),
        rule("device", "NoExecute", deviceSelector={"device": "gpu-0"}),
        rule("class", deviceSelector={"deviceClassName": "third"}),
        rule("cel", deviceSelector={"pool": "n2", "selectors": cel(f'device.attributes["{DRIVER}"].index == 1')}),
        rule("no-class", deviceSelector={"deviceClassName": "absent"}),
    ]
    draft = [
        *claiming("three", count=3),
        *claiming("two", count=2),
        *claiming("tolerant", count=2, tolerations=[{"key": "example.com/pool", "operator": "Exists"}]),
        *claiming("brief", count=2, tolerations=[{"key": "example.com/device", "value": "yes"}]),
        *claiming("none-left"),
    ]
    return Scenario(cluster, [], draft)


@scenario
def taint_rule_without_selector():
    taint = {"key": "example.com/all", "effect": "NoSchedule"}
    rule = obj("resource.k8s.io/v1alpha3", "DeviceTaintRule", "all", spec={"taint": taint})
    return Scenario([node("n1"), device_class(), resource_slice("n1", gpus(0)), rule], [], claiming("one"))


@scenario
def config():
    def opaque(word, *requests):
        entry = {"opaque": {"driver": DRIVER, "parameters": {"from": word}}}
        return entry | ({"requests": list(requests)} if requests else {})

    cluster = [
        node("n1"),
        device_class(config=[opaque("gpu")]),
        device_class("spare", config=[opaque("spare-1"), opaque("spare-2")]),
        resource_slice("n1", gpus(*range(7))),
    ]
    choices = [{"name": "many", "deviceClassName": "gpu", "count": 9}, {"name": "few", "deviceClassName": "spare"}]
    devices = {
        "requests": [
            {"name": "a", "exactly": {"deviceClassName": "gpu", "count": 2}},
            {"name": "b", "firstAvailable": choices},
            {"name": "c", "exactly": {"deviceClassName": "gpu", "tolerations": [{"operator": "Exists"}]}},
        ],
        "config": [opaque("all"), opaque("a", "a"), opaque("b", "b"), opaque("many", "b/many"), opaque("few", "b/few")],
    }
    return Scenario(cluster, [], [*claiming("mixed", devices), *claiming("empty", {"requests": []})])


@scenario
def binding_conditions():
    slow = {"bindingConditions": ["example.com/attached"], "bindingFailureConditions": ["example.com/failed"]}
    cluster = [
        *three_nodes()[:2],
        device_class(),
        resource_slice("fabric", gpus(0, bindsToNode=True, **slow) + gpus(1, **slow), allNodes=True),
        resource_slice("n2", gpus(0)),
    ]
    draft = [*claiming("local"), *claiming("bound"), user("sharer", "bound"), *claiming("loose"), *claiming("none")]
    return Scenario(cluster, [], draft)


@scenario
def preemption_with_claims():
    cluster = [node("n1"), node("n2"), device_class(), resource_slice("n1", gpus(0)), resource_slice("n2", gpus(0, 1))]
    # The victim holds the second device, so that it does not matter how soon its claim is released.
    old = [claim("on-n1"), claim("on-n2", selectors=cel(f'device.attributes["{DRIVER}"].index == 1'))]
    old += [user(f"on-{n}", f"on-{n}", cpu="6", priorityClassName="low", nodeSelector={HOST: n}) for n in ("n1", "n2")]
    draft = [claim("two", count=2), user("two", "two", cpu="4", priorityClassName="high")]
    return Scenario(cluster, old, [*draft, claim("one"), user("one", "one", cpu="4", priorityClassName="high")])


@scenario
def idle_allocation():
    cluster = [node("n1", cpu="2"), node("n2"), device_class(), *(resource_slice(n, gpus(0)) for n in ("n1", "n2"))]
    return Scenario([*cluster, allocated("idle", "n1", "gpu-0", among(HOST, "n1")), user("large", "idle", cpu="4")])


# Volumes


def storage_class(name="disk", zones=(), **more):
    terms = {"allowedTopologies": [{"matchLabelExpressions": [{"key": ZONE, "values": list(zones)}]}]} if zones else {}
    fields = {"provisioner": DISK, "volumeBindingMode": "WaitForFirstConsumer"} | terms | more
    return obj(STORAGE, "StorageClass", name, **fields)


def csi_node(name, count=None, driver=DISK):
    entry = {"name": driver, "nodeID": name, "topologyKeys": [ZONE]}
    return obj(
        STORAGE, "CSINode", name, spec={"drivers": [entry | ({"allocatable": {"count": count}} if count else {})]}
    )


def volume_claim(name, of="disk", size="10Gi", **spec):
    spec |= {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    return obj("v1", "PersistentVolumeClaim", name, "default", spec=spec | ({"storageClassName": of} if of else {}))


def volume(name, size="10Gi", labels=None, **spec):
    source = {"csi": {"driver": DISK, "volumeHandle": name}}
    plain = {"storageClassName": "disk", "accessModes": ["ReadWriteOnce"], "capacity": {"storage": size}}
    return obj("v1", "PersistentVolume", name, labels=labels, spec=plain | source | spec)


def bound(name, labels=None, **spec):
    owner = {"namespace": "default", "name": name}
    return [volume(name, labels=labels, claimRef=owner, **spec), volume_claim(name, volumeName=name)]


def mounting(name, *claims, **spec):
    return pod(name, volumes=[{"name": each, "persistentVolumeClaim": {"claimName": each}} for each in claims], **spec)


def with_volume(name, of="disk", size="10Gi", **spec):
    return [volume_claim(name, of, size), mounting(name, name, **spec)]


@scenario
def provisioning():
    default = {"storageclass.kubernetes.io/is-default-class": "true"}
    cluster = [
        *three_nodes(),
        node("n4", "b"),
        *(csi_node(name) for name in ("n1", "n2", "n3", "n4")),
        with_meta(storage_class(zones="ab"), annotations=default),
        storage_class("far", "c"),
        volume("spare", "50Gi", nodeAffinity={"required": among(ZONE, "c")}),
        with_meta(volume_claim("begun"), annotations={"volume.kubernetes.io/selected-node": "n1"}),
    ]
    draft = [
        mounting("begun-elsewhere", "begun", nodeSelector={ZONE: "b"}),
        *with_volume("big", size="100Gi"),
        mounting("follower", "big"),
        *with_volume("takes-spare"),
        *with_volume("by-default", None),
        *with_volume("outside", nodeSelector={ZONE: "c"}),
        volume_claim("x"),
        volume_claim("y", "far"),
        mounting("torn", "x", "y"),
        mounting("bound-and-new", "big", "y"),
        *with_volume("no-class", "absent"),
    ]
    return Scenario(cluster, [], draft)


@scenario
def storage_capacity():
    def capacity(name, zone, **sizes):
        where = {"nodeTopology": {"matchLabels": {ZONE: zone}}} if zone else {}
        return obj(STORAGE, "CSIStorageCapacity", name, "default", storageClassName="disk", **where, **sizes)

    cluster = [
        *three_nodes(),
        storage_class(),
        storage_class("unreported", "a"),
        storage_class("only-b", "b", provisioner="other.example.com"),
        obj(STORAGE, "CSIDriver", DISK, spec={"storageCapacity": True}),
        capacity("a", "a", capacity="100Gi"),
        capacity("b", "b", capacity="500Gi", maximumVolumeSize="20Gi"),
        capacity("nowhere", None, capacity="900Gi"),
    ]
    draft = [
        *with_volume("small"),
        *with_volume("medium", size="60Gi"),
        *with_volume("again", size="60Gi"),
        *with_volume("huge", size="200Gi"),
        *with_volume("unreported", "unreported"),
        volume_claim("x", size="200Gi"),
        volume_claim("y", "only-b"),
        volume_claim("z", "only-b", "300Gi"),
        mounting("small-one-first", "x", "y"),
        mounting("large-one-last", "z", "x"),
    ]
    return Scenario(cluster, [], draft)


@scenario
def volume_zones():
    old, region = "failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/region"
    cluster = [
        *three_nodes(),
        node("unzoned", None, "4"),
        node("older", None, "6", {old: "b"}),
        node("regional", None, "5", {region: "west"}),
        storage_class(),
        *bound("one", {ZONE: "a"}),
        *bound("two", {ZONE: "a__b"}),
        *bound("beta", {old: "b"}),
        *bound("west", {region: "west"}),
    ]
    draft = [mounting(name, name) for name in ("one", "two", "beta", "west")]
    return Scenario(cluster, [], [*draft, mounting("torn", "one", "beta", cpu="5")])


@scenario
def attach_limits():
    def scratch(name, count):
        template = {"volumeClaimTemplate": {"spec": volume_claim("")["spec"]}}
        return pod(name, volumes=[{"name": f"v{i}", "ephemeral": template} for i in range(count)])

    cluster = [*three_nodes(), storage_class(), csi_node("n1", 3), csi_node("n2", 2), csi_node("n3", 1)]
    draft = [scratch("two", 2), *with_volume("one"), mounting("same", "one"), scratch("four", 4), scratch("three", 3)]
    return Scenario(cluster, [], [*draft, *with_volume("none-left")])


@scenario
def preemption_for_volumes():
    cluster = [*three_nodes()[:2], storage_class(), csi_node("n1", 1), csi_node("n2", 1), *bound("a"), *bound("b")]
    old = [mounting("a", "a", priorityClassName="mid"), mounting("b", "b", priorityClassName="low")]
    return Scenario(cluster, old, with_volume("new", priorityClassName="high"))


@scenario
def migrated_disks():
    def inline(name):
        return pod(name, volumes=[{"name": "data", "awsElasticBlockStore": {"volumeID": f"vol-{name}"}}])

    migrated = {"storage.alpha.kubernetes.io/migrated-plugins": "kubernetes.io/aws-ebs"}
    cluster = [node("n1"), storage_class(provisioner="ebs.csi.aws.com")]
    cluster += [with_meta(csi_node("n1", 2, "ebs.csi.aws.com"), annotations=migrated)]
    return Scenario(cluster, [inline("a")], [*with_volume("b"), *with_volume("c"), inline("d")])


@scenario
def static_volumes():
    def on(name, host, size="10Gi", labels=None, **spec):
        return volume(name, size, labels, nodeAffinity={"required": among(HOST, host)}, **spec)

    cluster = [
        *three_nodes(),
        storage_class(provisioner="kubernetes.io/no-provisioner"),
        on("fast", "n1", labels={"speed": "fast"}),
        on("block", "n2", volumeMode="Block"),
        on("small", "n3", "10Gi"),
        on("large", "n3", "50Gi"),
        on("lone", "n2", "60Gi"),
    ]
    draft = [
        volume_claim("x", size="40Gi"),
        volume_claim("y"),
        mounting("pair", "x", "y"),
        volume_claim("fast", selector={"matchLabels": {"speed": "fast"}}),
        mounting("fast", "fast"),
        volume_claim("block", volumeMode="Block"),
        mounting("block", "block"),
        *with_volume("last"),
        *with_volume("none-left"),
    ]
    return Scenario(cluster, [], draft)


@scenario
def inline_disks():
    def disk(name, kind, **source):
        return pod(name, volumes=[{"name": "data", kind: source}])

    target = {"targetPortal": "127.0.0.1:3260", "iqn": "iqn.2026-01.com.example:a", "lun": 0}
    draft = [disk(f"reader-{i}", "iscsi", readOnly=True, **target) for i in range(2)]
    draft += [disk(f"writer-{i}", "iscsi", **target) for i in range(2)]
    draft += [disk(f"ceph-{i}", "rbd", monitors=[f"mon-{i // 2}"], image="a") for i in range(3)]
    return Scenario(three_nodes()[1:], [], draft)


# Snapshots as running clusters have them


def nominated(item, on):
    return item | {"status": {"nominatedNodeName": on}}


@scenario
def nominated_holds_room():
    rivals = [pod("equal", "6", priorityClassName="high"), pod("lower", "6", priorityClassName="mid")]
    return Scenario([node("n1"), *rivals, nominated(pod("winner", "6", priorityClassName="high"), "n1")])


@scenario
def nominated_waits_for_victims():
    victim = terminating(running("victim", "n1", "4", priorityClassName="mid"))
    victim["status"]["conditions"] = [{"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}]
    cluster = [
        node("n1"),
        node("n2"),
        victim,
        running("neighbour", "n1", "4", priorityClassName="low"),
        running("cheaper", "n2", "8", priorityClassName="batch"),
    ]
    return Scenario([*cluster, nominated(pod("winner", "4", priorityClassName="high"), "n1")])


@scenario
def terminating_pods():
    web = {"app": "web"}
    term = {"labelSelector": {"matchLabels": web}, "topologyKey": HOST}
    cluster = [*three_nodes(), *(terminating(running(f"going-{i}", "n3", "5", labels=web)) for i in range(2))]
    draft = [
        pod(
            "spread",
            labels=web,
            topologySpreadConstraints=[term | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}],
        ),
        pod("apart", affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}),
        pod("large", "14"),
    ]
    return Scenario(cluster, [], draft)


@scenario
def resizing():
    def resized(on, wanted, actual, given, reason=None):
        made = running(f"on-{on}", on, wanted)
        state = {"name": "main", "image": "example.com/app:1", "imageID": "", "ready": True, "restartCount": 0}
        state["resources"] = {"requests": {"cpu": actual, "memory": "1Gi"}}
        made["status"]["containerStatuses"] = [state | {"allocatedResources": {"cpu": given, "memory": "1Gi"}}]
        if reason:
            made["status"]["conditions"] = [{"type": "PodResizePending", "status": "True", "reason": reason}]
        return [node(on), made]

    cluster = [
        *resized("shrinking", "1", "6", "1"),
        *resized("deferred", "6", "1", "1", "Deferred"),
        *resized("infeasible", "60", "1", "1", "Infeasible"),
        *resized("changed-twice", "1", "1", "6"),
    ]
    return Scenario(cluster, [], [pod("small"), pod("large", "4")])


@scenario
def node_bound_victims():
    def owned(item, api, kind, name):
        return with_meta(
            item, ownerReferences=[{"apiVersion": api, "kind": kind, "name": name, "uid": "1", "controller": True}]
        )

    daemon = owned(running("daemon", "n1", "6", priorityClassName="low"), "apps/v1", "DaemonSet", "agent")
    static = owned(running("static", "n2", "6", priorityClassName="mid"), "v1", "Node", "n2")
    cluster = [node("n1"), node("n2"), daemon, with_meta(static, annotations={"kubernetes.io/config.mirror": "1"})]
    return Scenario(cluster, [], [pod(f"high-{i}", "5", priorityClassName="high") for i in range(2)])


@scenario
def sidecar_ports():
    def listening(name, **more):
        ports = [{"containerPort": 80, "hostPort": 80}]
        return pod(name, initContainers=[container("init", ports=ports, **more)])

    draft = [listening("init"), *(listening(f"sidecar-{i}", restartPolicy="Always") for i in range(3))]
    return Scenario(three_nodes()[:2], [], [*draft, listening("init-again")])


# Profiles


def profile(plugins=None, **args):
    config = [{"name": name, "args": given} for name, given in args.items()]
    return {"schedulerName": "default-scheduler", "pluginConfig": config} | ({"plugins": plugins} if plugins else {})


@scenario
def plugin_arguments():
    preferred = [{"weight": 30, "preference": among(ZONE, "a")["nodeSelectorTerms"][0]}]
    added = {
        "requiredDuringSchedulingIgnoredDuringExecution": among(ZONE, "a", "b"),
        "preferredDuringSchedulingIgnoredDuringExecution": preferred,
    }
    spread = [
        {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"},
        {"topologyKey": HOST, "maxSkew": 2, "whenUnsatisfiable": "ScheduleAnyway"},
    ]
    written = profile(
        NodeAffinity={"addedAffinity": added},
        PodTopologySpread={"defaultingType": "List", "defaultConstraints": spread},
        NodeResourcesFit={"ignoredResourceGroups": ["ignored.example.com"]},
        NodeResourcesBalancedAllocation={"resources": [{"name": n, "weight": 1} for n in ("cpu", "memory", GPUS)]},
        InterPodAffinity={"hardPodAffinityWeight": 50, "ignorePreferredTermsOfExistingPods": True},
    )
    term = {"labelSelector": {"matchLabels": {"app": "db"}}, "topologyKey": HOST}
    liking = {
        "podAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 9, "podAffinityTerm": term}]}
    }
    cluster = [
        *three_nodes(),
        node("n4", "b", **{GPUS: "4"}),
        node("n5", "a", **{GPUS: "2"}),
        obj("v1", "Service", "web", "default", spec={"clusterIP": "None", "selector": {"app": "web"}}),
        running("fan", "n2", affinity=liking),
    ]
    draft = [
        *(pod(f"web-{i}", labels={"app": "web"}) for i in range(3)),
        pod("outside", nodeSelector={ZONE: "c"}),
        pod("ignored", limits={"ignored.example.com/x": 1}),
        pod("gpu", limits={GPUS: 1}),
        pod("db", labels={"app": "db"}),
    ]
    return Scenario(cluster, [], draft, written)


@scenario
def disabled_plugins():
    plugins = {
        "multiPoint": {"disabled": [{"name": "TaintToleration"}, {"name": "DefaultPreemption"}]},
        "filter": {"enabled": [{"name": "NodeResourcesFit"}], "disabled": [{"name": "NodePorts"}]},
        "score": {
            "enabled": [{"name": "NodeResourcesFit", "weight": 7}, {"name": "NodeAffinity"}],
            "disabled": [{"name": "*"}],
        },
    }
    tainted = node("n4", cpu="40") | {"spec": {"taints": [{"key": "dedicated", "effect": "NoSchedule"}]}}
    port = [container(cpu="3", ports=[{"containerPort": 80, "hostPort": 80}])]
    preferred = [{"weight": 30, "preference": among(ZONE, "b")["nodeSelectorTerms"][0]}]
    draft = [
        pod("urgent", "38", priorityClassName="high", nodeSelector={ZONE: "a"}),
        *(pod(f"port-{i}", containers=port) for i in range(2)),
        pod("picky", affinity={"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}),
    ]
    return Scenario([*three_nodes(), tainted, running("old", "n4", "4")], [], draft, profile(plugins))
