"""A kubelet's settings as it works them out itself: its config file, then its drop-ins, then its flags."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.topology.policy import manager_settings
from planner.sources.topology.files import documents, file_text, kubelet_settings

_USUAL_CONFIG = "var/lib/kubelet/config.yaml"
_WORDS = {
    "topology-manager-policy": "topologyManagerPolicy",
    "topology-manager-scope": "topologyManagerScope",
    "cpu-manager-policy": "cpuManagerPolicy",
    "memory-manager-policy": "memoryManagerPolicy",
    "reserved-cpus": "reservedSystemCPUs",
}
_MAPS = {
    "topology-manager-policy-options": "topologyManagerPolicyOptions",
    "cpu-manager-policy-options": "cpuManagerPolicyOptions",
    "kube-reserved": "kubeReserved",
    "system-reserved": "systemReserved",
    "eviction-hard": "evictionHard",
}
_UNSEEN = "The collector did not find the kubelet's process, so settings that its flags make are not known."

Flags = list[tuple[str, str]]


class FoundSettings(NamedTuple):
    values: Obj | None  # None where they cannot be worked out
    origin: str = ""
    doubt: str = ""


def read_settings(root: Path, given: Sequence[Path]) -> FoundSettings:
    """`root` is where the node's files are. Given files stand for the kubelet's --config, folders for --config-dir."""
    flags = _kubelet_flags(root / "proc")
    if flags is None:
        paths = list(given) or [path for path in [root / _USUAL_CONFIG] if os.path.exists(path)]
        values, is_complete = _merged(paths)
        return FoundSettings(values if paths else None, "configuration file", "" if is_complete else _UNSEEN)
    named = dict(flags)
    files = [path for path in given if not os.path.isdir(path)]
    folders = [path for path in given if os.path.isdir(path)]
    if files:
        values, is_complete = _merged(given)
        if is_complete:
            return FoundSettings(values, "/configz")
    for flag, paths in (("config", files), ("config-dir", folders)):
        if not paths and named.get(flag):
            paths.append(root / named[flag].lstrip("/"))
            if not os.access(paths[0], os.R_OK):
                return FoundSettings(
                    None, doubt=f"The collector cannot read {paths[0]}, which is the kubelet's --{flag}."
                )
    # With all its sources seen, a policy that none of them sets is known to be the default.
    values = {"topologyManagerPolicy": "none"} | _merged([*files, *folders])[0] | _from_flags(flags)
    return FoundSettings(manager_settings(values), "configuration files and flags")


def _kubelet_flags(proc: Path) -> Flags | None:
    """Of several kubelets, the node's own is the one that is in no container's PID namespace."""
    found = []
    for process in proc.glob("[0-9]*"):
        with suppress(OSError):  # it has just ended
            program, *arguments = (process / "cmdline").read_bytes().decode(errors="replace").split("\0")
            if os.path.basename(program) == "kubelet":
                pids = re.search(rb"^NSpid:(.*)", (process / "status").read_bytes(), re.M)
                found.append((len(pids[1].split()) if pids else 1, int(process.name), arguments))
    return list(_parsed(min(found)[2])) if found else None


def _parsed(arguments: list[str]) -> Iterator[tuple[str, str]]:
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
        if argument.startswith("--"):
            name, equals, value = argument[2:].partition("=")
            yield name.replace("_", "-"), value if equals else following


def _from_flags(flags: Flags) -> Obj:
    """A flag replaces the file's whole map or list. Given again, it adds to it."""
    values: Obj = {}
    for name, value in flags:
        if name in _WORDS:
            values[_WORDS[name]] = value
        elif name in _MAPS:
            values.setdefault(_MAPS[name], {}).update(_pairs(value))
        elif name == "reserved-memory":
            for zone, _, limits in (entry.partition(":") for entry in value.split(";") if entry):
                values.setdefault("reservedMemory", []).append({"numaNode": zone, "limits": _pairs(limits)})
    return values


def _pairs(text: str) -> dict[str, str]:
    return dict(re.findall(r"([^\s,=<]+)\s*[=<]\s*([^\s,]*)", text))


def _merged(paths: Sequence[Path]) -> tuple[Obj, bool]:
    """Later files win, and a folder stands for its *.conf files. Also says whether one was a reply of /configz."""
    values: Obj = {}
    is_complete = False
    for given in paths:
        files = sorted(given.rglob("*.conf")) if given.is_dir() else [given]
        for written in map(_read, files):
            is_complete |= "kubeletconfig" in written
            values = _patched(values, written.get("kubeletconfig", written))
    return manager_settings(values), is_complete


def _patched(values: Obj, patch: Obj) -> Obj:
    """Maps are merged, a null removes, and anything else replaces."""
    merged = values | patch
    for key, value in patch.items():
        if isinstance(value, dict):
            merged[key] = _patched(values[key] if isinstance(values.get(key), dict) else {}, value)
    return {key: value for key, value in merged.items() if value is not None}


def _read(path: Path) -> Obj:
    try:
        found = documents(file_text(str(path), path.read_bytes()))
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", source=str(path)) from None
    except InputError as error:
        raise error.within(source=str(path)) from None
    if not found or kubelet_settings(found[0]) is None:
        raise InputError("expected a KubeletConfiguration, or the reply of /configz", source=str(path))
    return found[0]
