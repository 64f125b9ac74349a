"""Reading what people copy from a node."""

import json
import random

import pytest
from click.testing import CliRunner

from planner.cli.collect import topology as topology_command
from planner.kube.errors import InputError
from planner.kube.objects import ObjectSet
from planner.kube.topology.cpulist import format_cpu_list, parse_cpu_list
from planner.kube.topology.read import check_topology, is_predictable, read_topology
from planner.sources.files import read_snapshot
from planner.sources.inputs import NamedBytes
from planner.sources.topology.files import read_node_files
from tests.topology.machines import machine, zone_totals

CPUS = [{"id": cpu, "core": cpu % 2, "socket": cpu % 2, "numa": cpu % 2, "l3": cpu % 2} for cpu in range(4)]
LIST = "# CPU,Core,Socket,Node,,L1d,L1i,L2,L3\n" + "".join(
    f"{n},{n % 2},{n % 2},{n % 2},,0,0,0,{n % 2}\n" for n in range(4)
)
TABLE = (
    "CPU NODE SOCKET CORE L1d:L1i:L2:L3 ONLINE\n"
    + "".join(f"{n} {n % 2} {n % 2} {n % 2} 0:0:0:{n % 2} yes\n" for n in range(4))
    + "4 - - - - no\n"
)
ROWS = [
    {"cpu": n, "node": n % 2, "socket": n % 2, "core": n % 2, "l1d:l1i:l2:l3": f"0:0:0:{n % 2}", "online": True}
    for n in range(4)
]
SUMMARY = """\
Architecture: x86_64
CPU(s): 4
On-line CPU(s) list: 0-3
Thread(s) per core: 2
Socket(s): 2
NUMA node0 CPU(s): 0,2
NUMA node1 CPU(s): 1,3
"""

HELD = {"resourceName": "x.io/vf", "deviceIds": ["0000:3b:02.1"], "topology": {"nodes": [{"ID": "0"}]}}
MEMORY = {"memoryType": "memory", "size": "1024", "topology": {"nodes": [{"ID": "1"}]}}
REPLY = {
    "podResources": [
        {
            "name": "p",
            "namespace": "ns",
            "containers": [{"name": "c", "devices": [HELD], "cpuIds": ["2", "3"], "memory": [MEMORY]}],
        }
    ]
}
GO = (
    "2026/01/02 got &ListPodResourcesResponse{PodResources:[]*PodResources{&PodResources{Name:p,Namespace:ns,"
    "Containers:[]*ContainerResources{&ContainerResources{Name:c,Devices:[]*ContainerDevices{&ContainerDevices{"
    "ResourceName:x.io/vf,DeviceIds:[0000:3b:02.1],Topology:&TopologyInfo{Nodes:[]*NUMANode{&NUMANode{ID:0,},},},},},"
    "CpuIds:[2 3],Memory:[]*ContainerMemory{&ContainerMemory{MemoryType:memory,Size_:1024,Topology:&TopologyInfo{"
    "Nodes:[]*NUMANode{&NUMANode{ID:1,},},},},},DynamicResources:[]*DynamicResource{},},},},},}"
)
TEXT = (
    'pod_resources:{name:"p" namespace:"ns" containers:{name:"c" devices:{resource_name:"x.io/vf" '
    'device_ids:"0000:3b:02.1" topology:{nodes:{}}} cpu_ids:2 cpu_ids:3 '
    'memory:{memory_type:"memory" size:1024 topology:{nodes:{ID:1}}}}}'
)


def read(*contents, node="n"):
    texts = (each if isinstance(each, str | bytes) else json.dumps(each) for each in contents)
    files = [NamedBytes(f"f{n}", text.encode() if isinstance(text, str) else text) for n, text in enumerate(texts)]
    return read_node_files(node, files, "2026-01-01T00:00:00Z")


@pytest.mark.parametrize(
    "content",
    [LIST, LIST.partition("\n")[2], LIST.replace("\n", "\r\n").encode("utf-16"), TABLE, {"cpus": ROWS}],
    ids=["-p", "no header", "PowerShell", "-e", "-J -e"],
)
def test_lscpu_lists(content):
    assert read(content)["cpus"] == CPUS


def test_lscpu_summaries_guess_the_cores_and_say_so():
    fields = [dict(zip(("field", "data"), line.split(": "), strict=True)) for line in SUMMARY.splitlines()]
    for content in (SUMMARY, {"lscpu": [fields[0] | {"children": fields[1:]}]}):
        found = read(content)
        assert [cpu | {"l3": cpu["numa"]} for cpu in found["cpus"]] == CPUS
        assert "usual numbering" in found["assumptions"][0]


@pytest.mark.parametrize("content", [REPLY, GO, TEXT, TEXT.replace("{", "<").replace("}", ">")], ids=range(4))
def test_replies_as_grpcurl_and_go_print_them(content):
    assert read(content)["podResources"] == REPLY


def test_both_replies_in_one_file_and_an_empty_list():
    found = read('{"cpu_ids": [1, 2]}\n{}\n')
    assert (found["allocatable"], found["podResources"]) == ({"cpuIds": ["1", "2"]}, {})


def test_only_the_managers_settings_are_kept():
    config = {"topologyManagerPolicy": "restricted", "staticPodURLHeader": {"Authorization": ["secret"]}}
    for content in ({"kubeletconfig": config}, {"kind": "KubeletConfiguration", **config}):
        found = read(content)
        assert found["kubeletConfig"] == {"topologyManagerPolicy": "restricted"}
        assert found["sources"]["kubeletConfig"]["at"] == "2026-01-01T00:00:00Z"


def test_uploaded_zone_totals_are_used():
    objects = ObjectSet([read(zone_totals(cpu=[(4, 4), (4, 4)]))])
    assert is_predictable(objects, "n") and read_topology(objects, "n").coarse


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ([LIST[:-14]], "f0, line 5: .*cut short"),
        ([LIST + "0,0,0,0,,0,0,0,0"], "CPU 0 is listed twice"),
        ([SUMMARY.replace("1,3", "0-999999999")], r"line 7: NUMA node1 CPU\(s\): CPU 999999999 is beyond"),
        ([SUMMARY.replace("1,3", "0,3")], "two NUMA nodes"),
        ([GO[:-40]], "ends too early"),
        ([TEXT[:-9]], "not a whole pod-resources reply"),
        ([json.dumps(REPLY)[:-9]], "cut short"),
        ([{"cpuIds": ["x"]}], r"f0: cpuIds\[0\]"),
        ([LIST, {"cpuIds": [9]}], "CPU 9 is not among"),
        ([machine("other")[1]], "describes node other"),
        (["hello"], "expected a pod-resources reply"),
        ([""], "it is empty"),
        (["# CPU-Core\n0,0\n"], "expected a pod-resources reply"),
    ],
)
def test_bad_files_name_the_cause(contents, message):
    with pytest.raises(InputError, match=message):
        read(*contents)


def test_a_bad_object_names_its_field():
    totals = zone_totals(cpu=[(4, "lots"), (4, 4)])
    with pytest.raises(InputError, match=r"NodeResourceTopology n: zones\[0\]\.resources\[0\]\.available"):
        check_topology(totals)


@pytest.mark.parametrize("text", ["3-1", "1,,2", "-1", "1-", "0-99999999999999999999", "٣", "1 2", "0x1"])
def test_bad_cpu_lists(text):
    with pytest.raises(InputError):
        parse_cpu_list(text)


def test_cpu_lists_round_trip():
    rng = random.Random(1)
    for _ in range(100):
        cpus = set(rng.sample(range(40), rng.randrange(40)))
        assert parse_cpu_list(format_cpu_list(cpus)) == cpus


def damaged(rng, text):
    junk = ["", ",", ":", "-", "\n", "#", " ", "9" * 12, "²", "{", "}", "[", "]", '"', "null", "\0", "CPU", "-1", "0"]
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(junk) + text[at + rng.choice((0, 1, 1, 3, 20)) :]
    return text


def test_damaged_files_are_read_or_refused(rounds=1500, seed=1):
    rng = random.Random(seed)
    objects = ({"cpus": ROWS}, REPLY, machine(cores=1)[1], zone_totals(cpu=[(2, 1), (2, 2)]))
    samples, refused = [LIST, TABLE, SUMMARY, GO, TEXT, *map(json.dumps, objects)], 0
    for _ in range(rounds):
        try:
            assert read_topology(ObjectSet([read(damaged(rng, rng.choice(samples)))]), "n")
        except InputError:
            refused += 1
    assert 0 < refused < rounds


def test_the_command_prints_a_node_topology(tmp_path):
    (tmp_path / "cpus").write_text(LIST)
    result = CliRunner().invoke(topology_command, ["--node", "n", "-o", "json", str(tmp_path / "cpus")])
    assert json.loads(result.stdout)["cpus"] == CPUS
    assert "configuration is not known" in result.stderr


def test_lscpu_samples(shared):
    folder = shared / "samples/lscpu-ohai"
    assert all(read(path.read_bytes())["cpus"] for path in folder.iterdir())
    power = read(*((folder / f"lscpu-ppc64le-p9-host{part}.output").read_bytes() for part in ("", "-cores")))
    assert power["cpus"][-1] == {"id": 124, "core": 31, "socket": 1, "numa": 8}


def test_cadvisor_sample(shared):
    found = read((shared / "samples/cadvisor-machineinfo/dell_2_numa/machineinfo.json").read_bytes())
    assert (len(found["cpus"]), found["cpus"][53]) == (104, {"id": 53, "core": 1, "socket": 1, "numa": 1})


def test_node_resource_topology_samples(shared):
    objects = read_snapshot([shared / "samples/nrt-api", shared / "samples/nrt-scheduler-plugins"])
    for name, zones in (("node1", 4), ("worker-node-a", 2), ("worker-node-b", 2)):
        found = read_topology(objects, name)
        assert (len(found.zones), found.policy.topology) == (zones, "single-numa-node")
