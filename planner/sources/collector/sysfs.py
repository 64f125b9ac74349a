"""CPUs, caches and NUMA nodes as the kernel describes them under /sys."""

import re
from pathlib import Path

from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.topology.cpulist import parse_cpu_list
from planner.sources.topology.cadvisor import zone_entry


def read_hardware(root: Path) -> Obj:
    """A NodeTopology's `cpus` and `numaNodes`. Cores are numbered in order of their first CPU."""
    system = root / "devices/system"
    try:
        zones = _numbered(system / "node", r"node(\d+)")
        zone_of = {cpu: zone for zone, path in zones.items() for cpu in parse_cpu_list(_text(path / "cpulist"))}
        cores: dict[str, int] = {}
        cpus = []
        for cpu in sorted(parse_cpu_list((system / "cpu/online").read_text())):
            path = system / f"cpu/cpu{cpu}"
            siblings = _text(path / "topology/thread_siblings_list") or str(cpu)
            socket = max(int(_text(path / "topology/physical_package_id") or 0), 0)  # -1 where firmware is silent
            entry = {"id": cpu, "core": cores.setdefault(siblings, len(cores)), "socket": socket}
            cpus.append(entry | {"numa": zone_of.get(cpu, 0)} | _last_cache(path))
        return {"cpus": cpus, "numaNodes": [_zone(zone, path) for zone, path in zones.items()] or [{"id": 0}]}
    except (OSError, ValueError, InputError) as error:
        raise InputError(f"cannot read the CPU layout ({error}); is --sysfs right?", source=str(root)) from None


def _text(path: Path) -> str:
    """Empty for a file that this kernel does not have."""
    return path.read_text().strip() if path.exists() else ""


def _numbered(folder: Path, pattern: str) -> dict[int, Path]:
    found = ((re.fullmatch(pattern, path.name), path) for path in folder.glob("*"))
    return dict(sorted((int(match[1]), path) for match, path in found if match))


def _last_cache(cpu: Path) -> Obj:
    for cache in _numbered(cpu / "cache", r"index(\d+)").values():
        if _text(cache / "level") == "3":
            sharing = parse_cpu_list(_text(cache / "shared_cpu_list"))
            return {"l3": int(_text(cache / "id") or min(sharing, default=0))}
    return {}


def _zone(zone: int, path: Path) -> Obj:
    total = re.search(r"MemTotal:\s*(\d+) kB", _text(path / "meminfo"))
    sizes = _numbered(path / "hugepages", r"hugepages-(\d+)kB")
    pages = {kib: int(_text(folder / "nr_hugepages") or 0) for kib, folder in sizes.items()}
    distances = [int(word) for word in _text(path / "distance").split()]
    return zone_entry(zone, distances, int(total[1]) * 1024 if total else 0, pages)
