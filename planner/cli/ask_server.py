"""Ask a Stowplan server a question about a cluster's newest snapshot."""

import re
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec

from planner.cli.common import show_progress, warn
from planner.cli.places import Place
from planner.cli.remote import POLL_SECONDS, Server
from planner.engine.results import Answer, Options
from planner.kube.errors import InputError, Note
from planner.kube.kinds import Obj, known_kind
from planner.kube.kinds.unread import is_harmless
from planner.kube.workloads.described import with_descriptions
from planner.questions import decode_answer
from planner.sources.files import read_draft

_IDENTITY = ("name", "generateName", "namespace")


class Answered(NamedTuple):
    answer: Any
    basis: str  # which snapshot it is about
    link: str


def ask_server(place: Place, name: str, drafts: Sequence[str], params: Obj, options: Options) -> Answered:
    assert place.cluster and place.server and place.token
    notes: list[Note] = []
    documents = read_draft(drafts, notes)
    warn(notes)
    body = params | {option: value for option, value in msgspec.structs.asdict(options).items() if value}
    if documents:
        body["draft"] = _as_text([document.obj for document in documents])
    if options.base:
        body["base"] = _as_text(options.base)
    if options.prices:
        body["prices"] = msgspec.to_builtins(options.prices)
    if place.max_age is not None:
        body["max_age"] = place.max_age

    server = Server(place.server, place.token)
    run = server.post(f"clusters/{quote(place.cluster, safe='')}/questions/{name}/", body)
    route = f"runs/{run.get('id') if isinstance(run, dict) else ''}/"
    run = server.wait(route, run, lambda text: show_progress(0, text))
    show_progress(1, "")
    if run["state"] != "succeeded":
        # Its line is one of the text that was sent, which the user has never seen.
        raise InputError(re.sub(r"^draft(, line \d+)?: ", "", run.get("error") or f"the run was {run['state']}"))
    try:
        answer = decode_answer(name, server.request("GET", f"{route}result/"))
    except msgspec.DecodeError as error:
        raise InputError(f"gave an answer that this version cannot read: {error}", source=server.url) from None
    if name == "simulate" and any(each.drafted for each in answer.placements) and not options.placement_only:
        _add_fit(answer, server, route)
    taken = datetime.fromisoformat(server.get(f"snapshots/{run['snapshot']}/")["taken_at"]).astimezone(UTC)
    return Answered(answer, f"On {place.cluster} as of {taken:%Y-%m-%d %H:%M} UTC.", f"{server.url}/{route}")


def _add_fit(answer: Answer, server: Server, route: str) -> None:
    """The result is about the Placement alone. The run has its verdict once each cluster has tried the workload."""
    run = server.get(route)
    while not run["verdict"]:
        time.sleep(POLL_SECONDS)
        run = server.get(route)
    answer.verdict, answer.summary = run["verdict"], run["summary"]


def _as_text(objects: list[Obj]) -> str:
    """Of a kind that plays no part, such as a Secret, only the name leaves this machine."""
    described = with_descriptions(objects)
    sent = [obj if known_kind(marked) else _named_only(obj) for obj, marked in zip(objects, described, strict=True)]
    return msgspec.json.encode({"apiVersion": "v1", "kind": "List", "items": sent}).decode() if sent else ""


def _named_only(obj: Obj) -> Obj:
    metadata = obj["metadata"] if isinstance(obj.get("metadata"), dict) else {}
    identity = {field: metadata[field] for field in _IDENTITY if field in metadata}
    named = {"apiVersion": obj.get("apiVersion"), "kind": obj.get("kind"), "metadata": identity}
    if is_harmless(named) and not is_harmless(obj):  # a count of replicas says that this one makes pods
        named["spec"] = {field: value for field, value in obj["spec"].items() if not isinstance(value, dict | list)}
    return named
