"""A kustomization says how to make objects, so the files beside it are not the objects."""

import shlex
from collections.abc import Iterable
from pathlib import Path
from posixpath import basename, dirname
from typing import Any

from planner.kube.errors import InputError

NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
NOT_RENDERED = "this is a kustomization, which is not rendered here; run `kubectl kustomize FOLDER` and use its output"
_LISTS = ("resources", "bases", "components", "patches", "patchesStrategicMerge", "configMapGenerator", "helmCharts")
_KEYS_OF_A_PART = {"path", "patch", "literals", "files", "repo"}
_COMMANDS = (("kustomize", "build"), ("kubectl", "kustomize"))


def folder_of(given: Path) -> Path | None:
    """The folder to render, if this path is a kustomization or a folder that has one."""
    if given.name in NAMES and given.is_file():
        return given.parent
    return given if any((given / name).is_file() for name in NAMES) else None


def render(folder: Path) -> tuple[str, bytes]:
    """The command that was run, and its output."""
    import shutil  # slow to import, as is the next, and most drafts need no rendering
    import subprocess

    for name, verb in _COMMANDS:
        if program := shutil.which(name):
            command = [program, verb, str(folder.absolute())]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
            said = shlex.join([name, verb, str(folder)])
            if done.returncode:
                raise InputError(f"failed: {done.stderr.decode(errors='replace').strip():.1000}", source=said)
            return said, done.stdout
    advice = f"install kubectl or kustomize, or pass the output of `kubectl kustomize {shlex.quote(str(folder))}`"
    raise InputError(f"is a kustomization, and there is no program to render it; {advice}", source=str(folder))


def refuse_among(names: Iterable[str], source: str) -> None:
    """Bases and overlays that are read together, unrendered, are nothing that anybody deploys."""
    if found := sorted(name for name in names if basename(name) in NAMES):
        folders = ", ".join(dirname(name) or "." for name in found[:5])
        message = f"holds a kustomization, in {folders}; run `kubectl kustomize FOLDER` on one and use its output"
        raise InputError(message, source=source)


def is_kustomization(value: Any) -> bool:
    """By its content: most leave out their `apiVersion` and `kind`."""
    if not isinstance(value, dict):
        return False
    if value.get("apiVersion"):
        return str(value["apiVersion"]).startswith("kustomize.config.k8s.io/")
    return value.get("kind") in (None, "Kustomization") and any(_lists_parts(value.get(key)) for key in _LISTS)


def _lists_parts(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, str) or (isinstance(first, dict) and not _KEYS_OF_A_PART.isdisjoint(first))
