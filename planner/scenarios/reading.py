"""A stored draft, as each role may read it."""

import re
from functools import lru_cache

from planner.accounts.models import User
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, dig, known_kind
from planner.kube.scrub import scrub
from planner.kube.structure import checked
from planner.scenarios import checking
from planner.sources.files import draft_objects
from planner.sources.writing import dump_yaml_documents

_HEADING = "# Only what affects placement is shown. Planners see env values, arguments, comments and the rest.\n"
_UNPARSED = "# This draft has a mistake, so only planners can see it.\n"


# A field that holds what a container is given, at any depth.
_PRIVATE_FIELD = re.compile(r"(?:^|\.)(?:env|envFrom|args|command|lifecycle|\w+Probe|annotations)\b")


def draft_for(user: User, draft: str) -> str:
    """Whole for those who may edit. Others get what a snapshot would keep of each object."""
    return draft if user.can("planner") or not draft.strip() else _placement_only(draft)


@lru_cache(maxsize=4)
def _placement_only(draft: str) -> str:
    try:
        objects = draft_objects(draft)
    except InputError:
        return _UNPARSED
    return _HEADING + dump_yaml_documents(map(_kept, objects))


def _kept(obj: Obj) -> Obj:
    try:
        if known_kind(obj):
            return scrub(checked(obj))
    except InputError:
        pass  # a field of the wrong type could hold anything
    names = {key: name for key in ("name", "namespace") if isinstance(name := dig(obj, "metadata", key), str)}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": names}


def private_mistake(draft: str) -> InputError | None:
    """A mistake whose own message may quote what viewers cannot see, in words that every role may read."""
    for problem in checking.check(draft, None).errors:
        private = _PRIVATE_FIELD.search(problem.field)
        if private or problem.reason == "Unreadable":
            field = problem.field[: private.end()] if private else ""
            message = "there is a mistake here, which the editor shows to planners"
            return InputError(message, source="draft", line=problem.line, obj=problem.object, field=field)
    return None
