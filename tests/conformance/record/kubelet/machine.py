"""A made-up machine, and the /sys and /proc files that describe it."""

from dataclasses import dataclass
from pathlib import Path

PAGE_KIB = {"hugepages-2Mi": 2048, "hugepages-1Gi": 1048576}
MADE_UP_PATHS = (
    "/sys/devices/system/node",
    "/sys/devices/system/cpu",
    "/sys/kernel/mm/hugepages",
    "/proc/cpuinfo",
    "/proc/meminfo",
)


@dataclass(frozen=True)
class Device:
    id: str
    numa: tuple  # Empty where the plugin reports no topology.
    healthy: bool = True


@dataclass
class Machine:
    cpus: list  # {"id", "core", "socket", "numa", "l3"}, by id. Cores and caches are numbered as lscpu does.
    distances: list  # One row for each NUMA node, as are the next two.
    memory_mib: list  # Hugepages included.
    hugepages: list  # {resource: pages}
    devices: dict  # {resource: [Device]}

    def cpu_ids(self, **where):
        return [cpu["id"] for cpu in self.cpus if where.items() <= cpu.items()]

    def write(self, root):
        for path, text in (*self._cpu_files(), *self._numa_files(), *self._proc_files()):
            file = Path(f"{root}{path}")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"{text}\n")
        for cpu in self.cpus:
            name, node, system = f"cpu{cpu['id']}", f"node{cpu['numa']}", root / "sys/devices/system"
            (system / "node" / node / name).symlink_to(f"../../cpu/{name}")
            (system / "cpu" / name / node).symlink_to(f"../../node/{node}")

    def _core_id(self, cpu):
        """Linux numbers cores within their socket."""
        return sorted({other["core"] for other in self.cpus if other["socket"] == cpu["socket"]}).index(cpu["core"])

    def _cpu_files(self):
        base = "/sys/devices/system/cpu"
        for name in ("online", "possible", "present"):
            yield f"{base}/{name}", cpu_list(self.cpu_ids())
        for cpu in self.cpus:
            here = f"{base}/cpu{cpu['id']}"
            yield f"{here}/topology/core_id", self._core_id(cpu)
            yield f"{here}/topology/physical_package_id", cpu["socket"]
            for name, key in (("thread_siblings", "core"), ("core_siblings", "socket")):
                sharing = self.cpu_ids(**{key: cpu[key]})
                yield f"{here}/topology/{name}", cpu_mask(sharing)
                yield f"{here}/topology/{name}_list", cpu_list(sharing)
            caches = (
                (1, "Data", "32K", "core"),
                (1, "Instruction", "32K", "core"),
                (2, "Unified", "1024K", "core"),
                (3, "Unified", "32768K", "l3"),
            )
            for index, (level, kind, size, key) in enumerate(caches):
                sharing = self.cpu_ids(**{key: cpu[key]})
                facts = {
                    "id": cpu[key],
                    "level": level,
                    "type": kind,
                    "size": size,
                    "shared_cpu_map": cpu_mask(sharing),
                    "shared_cpu_list": cpu_list(sharing),
                }
                for name, value in facts.items():
                    yield f"{here}/cache/index{index}/{name}", value

    def _numa_files(self):
        base = "/sys/devices/system/node"
        for name in ("online", "possible"):
            yield f"{base}/{name}", cpu_list(range(len(self.distances)))
        for node, row in enumerate(self.distances):
            here = f"{base}/node{node}"
            yield f"{here}/distance", " ".join(map(str, row))
            yield f"{here}/cpulist", cpu_list(self.cpu_ids(numa=node))
            yield f"{here}/cpumap", cpu_mask(self.cpu_ids(numa=node))
            yield f"{here}/meminfo", f"Node {node} MemTotal: {self.memory_mib[node] * 1024} kB"
            for resource, kib in PAGE_KIB.items():
                yield f"{here}/hugepages/hugepages-{kib}kB/nr_hugepages", self.hugepages[node].get(resource, 0)
        for resource, kib in PAGE_KIB.items():
            pages = sum(node.get(resource, 0) for node in self.hugepages)
            yield f"/sys/kernel/mm/hugepages/hugepages-{kib}kB/nr_hugepages", pages

    def _proc_files(self):
        kib = sum(self.memory_mib) * 1024
        yield "/proc/meminfo", f"MemTotal: {kib} kB\nMemFree: {kib} kB\nSwapTotal: 0 kB\nSwapFree: 0 kB"
        yield (
            "/proc/cpuinfo",
            "\n".join(
                f"processor\t: {cpu['id']}\nvendor_id\t: MadeUp\ncpu MHz\t\t: 2000.000\n"
                f"physical id\t: {cpu['socket']}\ncore id\t\t: {self._core_id(cpu)}\n"
                for cpu in self.cpus
            ),
        )


def lay_out_cpus(sockets, numa_per_socket, cores_per_numa, threads, cores_per_l3, numbering):
    """Number the CPUs. "adjacent": a core's threads follow each other. "split": every core's first thread,
    then every second one. "alternating": like "split", with the sockets taking turns."""
    per_socket = numa_per_socket * cores_per_numa
    cores = list(range(sockets * per_socket))
    if numbering == "alternating":
        cores.sort(key=lambda core: core % per_socket)
    order = [core for core in cores for _ in range(threads)] if numbering == "adjacent" else cores * threads
    caches = list(dict.fromkeys(core // cores_per_l3 for core in cores))
    return [
        {
            "id": cpu,
            "core": cores.index(core),
            "socket": core // per_socket,
            "numa": core // cores_per_numa,
            "l3": caches.index(core // cores_per_l3),
        }
        for cpu, core in enumerate(order)
    ]


def cpu_list(ids):
    ids = set(ids)
    starts, ends = (sorted(i for i in ids if i + step not in ids) for step in (-1, 1))
    return ",".join(str(start) if start == end else f"{start}-{end}" for start, end in zip(starts, ends, strict=False))


def cpu_mask(ids):
    bits = sum(1 << i for i in ids)
    return ",".join(f"{bits >> shift & 0xFFFFFFFF:08x}" for shift in range(max(ids) // 32 * 32, -1, -32))
