"""Keep what was uploaded about a node."""

from collections.abc import Iterable

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.utils import timezone

from planner.accounts import audit
from planner.accounts.models import User
from planner.inventory.models import Cluster
from planner.inventory.topologies import store_topologies
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.topology.read import PARTS
from planner.kube.versions import show_time
from planner.sources.inputs import NamedBytes
from planner.sources.topology.files import MOST_BYTES, read_node_files

_MOST_FILES = 12


def store_upload(cluster: Cluster, node: str, files: Iterable[UploadedFile], user: User, pasted: str = "") -> Obj:
    """Gives the NodeTopology that the files make. Nothing is kept if any of them cannot be used."""
    uploads = list(files)
    if len(uploads) > _MOST_FILES or sum(file.size or 0 for file in uploads) > MOST_BYTES:
        raise InputError(f"give at most {_MOST_FILES} files of one node, and {MOST_BYTES // 2**20} MiB in all")
    named = [NamedBytes(file.name or "upload", file.read()) for file in uploads]
    if pasted.strip():
        named.append(NamedBytes("the pasted text", pasted.encode()))
    topology = read_node_files(node, named, show_time(timezone.now()))
    with transaction.atomic():
        store_topologies(cluster, [topology])
        audit.record(user, "uploaded topology", cluster, node)
    return topology


def parts_in(topology: Obj) -> list[str]:
    return [part for part in PARTS if part in topology]
