"""A stored draft, as each role may read it."""

from functools import lru_cache

from planner.accounts.models import User
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, dig, known_kind
from planner.kube.scrub import scrub
from planner.kube.structure import checked
from planner.sources.files import parse_draft
from planner.sources.writing import dump_yaml_documents

_HEADING = "# Only what affects placement is shown. Planners see env values, arguments, comments and the rest.\n"
_UNPARSED = "# This draft has a mistake, so only planners can see it.\n"


def draft_for(user: User, draft: str) -> str:
    """Whole for those who may edit. Others get what a snapshot would keep of each object."""
    return draft if user.can("planner") or not draft.strip() else _placement_only(draft)


@lru_cache(maxsize=16)
def _placement_only(draft: str) -> str:
    try:
        objects = [document.obj for document in parse_draft(draft)]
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
