"""Between a Run row and the engine: checking what is asked, and asking it."""

from typing import TYPE_CHECKING, Any

import msgspec

from planner.engine.spread import Spread, in_turn
from planner.inventory import worlds
from planner.kube import versions
from planner.kube.errors import InputError
from planner.kube.typed import convert
from planner.scenarios.credentials import storable_draft
from planner.scenarios.models import SIMULATE, SIMULATIONS, Run
from planner.sources.files import draft_objects, parse_draft

if TYPE_CHECKING:
    from planner.engine.results import Progress

# The engine is imported inside each function: every Django process loads this module, and beat never asks anything.


def checked_options(given: object) -> dict[str, Any]:
    """The options that differ from their defaults. `base` is kept as the text that was given."""
    from planner.engine.results import Options

    given = dict(msgspec.to_builtins(given or {}))
    base = given.pop("base", None) or ""
    options = convert(given, Options, field="options")
    for name, parse in (("kube_version", versions.parse_version), ("now", versions.parse_time)):
        try:
            if value := getattr(options, name):
                parse(value)
        except InputError as error:
            raise error.within(field=name) from None
    try:
        kept = msgspec.structs.asdict(options) | {"base": storable_draft(base) if parse_draft(base, "base") else ""}
    except InputError as error:
        error.source = "base"
        raise
    return {name: _as_json(value) for name, value in kept.items() if value}


def _as_json(value: object) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value))


def checked_params(question: str, given: object) -> dict[str, Any]:
    from planner.questions import read_params

    return _as_json(read_params(question, msgspec.to_builtins(given)))


def outcome_of(result: Any) -> str:
    from planner.render.headlines import outcome_words

    return outcome_words(result)


def answer(run: Run, progress: "Progress", spread: Spread = in_turn) -> tuple[Any, list[dict[str, Any]]]:
    """The run's result, and apart from it the ResourceClaims that a simulation allocated. Workers only."""
    from planner.engine.drafts.checking import InvalidDraft
    from planner.engine.results import Options
    from planner.questions import ask
    from planner.scenarios import replays
    from planner.scenarios.past_growth import with_history
    from planner.scenarios.prices import list_of

    documents = parse_draft(run.draft)
    base = draft_objects(run.options.get("base", ""), "base")
    asked = convert(run.options | {"base": []}, Options)
    options = msgspec.structs.replace(
        asked,
        base=base,
        prices=asked.prices or list_of(run.snapshot.cluster_id),
        # The server tries a Placement's workload itself, in jobs that follow this one.
        placement_only=asked.placement_only or run.question == SIMULATE,
        # A simulation always keeps its claims for the download, but shows them in its answer only if asked.
        claims=asked.claims or (run.question in SIMULATIONS and not run.detail_of_id),
    )
    params = with_history(run.snapshot, run.params) if run.question == "forecast" else run.params
    progress(0, "Loading the snapshot")
    version = versions.parse_version(options.kube_version) if options.kube_version else None
    now = versions.parse_time(options.now) if options.now else None
    draft = [document.obj for document in documents]
    with worlds.borrowed(run.snapshot, version, now) as world:
        world.spread = spread
        try:
            if run.question == replays.REPLAY:
                return replays.answer(run, world, draft, options, progress), []
            result = ask(run.question, world, draft, params, options, progress)
        except InvalidDraft as error:
            raise (documents[error.index].place(error) if error.index < len(documents) else error) from None
        finally:
            world.spread = in_turn
    if run.question not in SIMULATIONS:
        return result, []
    shown = result if asked.claims else msgspec.structs.replace(result, resource_claims=[])
    return shown, result.resource_claims
