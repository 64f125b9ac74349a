"""The hardware of common GPU instance types, for an autoscaled pool that has no node to look at."""

from typing import NamedTuple

GIBIBYTE, MEBIBYTE = 2**30, 2**20
GPU = "nvidia.com/gpu"
_PODS = 110


class InstanceType(NamedTuple):
    name: str
    cloud: str
    family: str
    cpus: int
    memory: int  # GiB
    gpus: int
    model: str

    @property
    def capacity(self) -> dict[str, int]:
        """The hypervisor keeps some memory. The disk is the smallest that a cloud gives by default."""
        memory = self.memory * GIBIBYTE * 925 // 1000
        return {
            "cpu": self.cpus * 1000,
            "memory": memory,
            "pods": _PODS,
            "ephemeral-storage": 20 * GIBIBYTE,
            GPU: self.gpus,
        }

    @property
    def allocatable(self) -> dict[str, int]:
        """Less about what the clouds' images reserve for the kubelet and for evictions."""
        reserved = {
            "cpu": 70 + self.cpus * 5 // 2,
            "memory": (355 + 11 * _PODS) * MEBIBYTE,
            "ephemeral-storage": 3 * GIBIBYTE,
        }
        return {name: count - reserved.get(name, 0) for name, count in self.capacity.items()}

    @property
    def labels(self) -> dict[str, str]:
        """Those by which a pool or a pod can choose it."""
        found = {
            "node.kubernetes.io/instance-type": self.name,
            "kubernetes.io/os": "linux",
            "kubernetes.io/arch": "amd64",
        }
        gpu = {"gpu-name": self.model, "gpu-count": self.gpus, "gpu-manufacturer": "nvidia"}
        facts: dict[str, object] = {"family": self.family, "cpu": self.cpus, "memory": self.memory * 1024, **gpu}
        if self.cloud == "aws":
            facts |= {"category": self.name[0], "generation": self.name[1], "size": self.name.partition(".")[2]}
            facts |= {"hypervisor": "" if self.name.endswith("metal") else "nitro"}
        elif self.cloud == "azure":
            facts |= {"name": self.name, "family": "N"}
        return found | {_PREFIXES[self.cloud] + key: str(value) for key, value in facts.items()}


_PREFIXES = {
    "aws": "karpenter.k8s.aws/instance-",
    "azure": "karpenter.azure.com/sku-",
    "gcp": "karpenter.k8s.gcp/instance-",
}
# Each size has its CPUs and GPUs, and its memory follows from the family's GiB for each CPU.
_G_SIZES = {
    "xlarge": (4, 1),
    "2xlarge": (8, 1),
    "4xlarge": (16, 1),
    "8xlarge": (32, 1),
    "16xlarge": (64, 1),
    "12xlarge": (48, 4),
}
_LARGER_G_SIZES = _G_SIZES | {"24xlarge": (96, 4), "48xlarge": (192, 8)}
_AWS_G = (
    ("g4dn", "t4", 4, _G_SIZES | {"metal": (96, 8)}),
    ("g5", "a10g", 4, _LARGER_G_SIZES),
    ("g6", "l4", 4, _LARGER_G_SIZES),
    ("g6e", "l40s", 8, _LARGER_G_SIZES),
)
_AWS_P = (
    ("p4d.24xlarge", 96, 1152, 8, "a100"),
    ("p4de.24xlarge", 96, 1152, 8, "a100"),
    ("p5.4xlarge", 16, 256, 1, "h100"),
    ("p5.48xlarge", 192, 2048, 8, "h100"),
    ("p5e.48xlarge", 192, 2048, 8, "h200"),
    ("p5en.48xlarge", 192, 2048, 8, "h200"),
    ("p6-b200.48xlarge", 192, 2048, 8, "b200"),
)
_AZURE = (
    ("NC4as_T4_v3", 4, 28, 1, "T4"),
    ("NC8as_T4_v3", 8, 56, 1, "T4"),
    ("NC16as_T4_v3", 16, 110, 1, "T4"),
    ("NC64as_T4_v3", 64, 440, 4, "T4"),
    ("NC24ads_A100_v4", 24, 220, 1, "A100"),
    ("NC48ads_A100_v4", 48, 440, 2, "A100"),
    ("NC96ads_A100_v4", 96, 880, 4, "A100"),
    ("ND96asr_v4", 96, 900, 8, "A100"),
    ("NC40ads_H100_v5", 40, 320, 1, "H100"),
    ("NC80adis_H100_v5", 80, 640, 2, "H100"),
    ("ND96isr_H100_v5", 96, 1900, 8, "H100"),
)
_G2 = {4: 1, 8: 1, 12: 1, 16: 1, 32: 1, 24: 2, 48: 4, 96: 8}

INSTANCE_TYPES = (
    *(
        InstanceType(f"{family}.{size}", "aws", family, cpus, cpus * ratio, gpus, model)
        for family, model, ratio, sizes in _AWS_G
        for size, (cpus, gpus) in sizes.items()
    ),
    *(InstanceType(name, "aws", name.partition(".")[0], *hardware) for name, *hardware in _AWS_P),  # type: ignore[arg-type]
    *(InstanceType(f"Standard_{name}", "azure", "", *hardware) for name, *hardware in _AZURE),  # type: ignore[arg-type]
    *(InstanceType(f"g2-standard-{cpus}", "gcp", "g2", cpus, cpus * 4, n, "nvidia-l4") for cpus, n in _G2.items()),
    *(InstanceType(f"a2-highgpu-{n}g", "gcp", "a2", 12 * n, 85 * n, n, "nvidia-tesla-a100") for n in (1, 2, 4, 8)),
    InstanceType("a3-highgpu-8g", "gcp", "a3", 208, 1872, 8, "nvidia-h100-80gb"),
)
# Of these the table has every size.
WHOLE_FAMILIES = frozenset(each.family for each in INSTANCE_TYPES if each.cloud == "aws")
