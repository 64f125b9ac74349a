"""Comparing runs, and the pair of runs that sets spreading against bin-packing."""

from django.db import transaction

from planner.accounts.models import User
from planner.inventory import selectors as inventory
from planner.kube.errors import InputError
from planner.questions import decode_answer
from planner.questions.compare import Comparison, compare
from planner.questions.replaying.answer import ReplayAnswer
from planner.questions.replaying.comparing import ReplayComparison, compare_replays
from planner.questions.strategies import CONFIGURATION, STRATEGIES, configured
from planner.scenarios import services
from planner.scenarios.models import SIMULATIONS, Run, Scenario
from planner.scenarios.replays import REPLAY
from planner.sources.files import draft_objects, gc_paused
from planner.sources.writing import dump_yaml, dump_yaml_documents

_LONGEST_VARIANT = 40


def are_strategies(first: Run, second: Run) -> bool:
    return {first.variant, second.variant} == STRATEGIES.keys()


def are_replays(first: Run, second: Run) -> bool:
    return first.question == second.question == REPLAY


def comparable_with(run: Run) -> tuple[str, ...]:
    """The questions whose runs can stand beside this one."""
    return (REPLAY,) if run.question == REPLAY else SIMULATIONS


def names_of(first: Run, second: Run) -> tuple[str, str]:
    if are_strategies(first, second):
        return first.variant, second.variant
    if are_replays(first, second) and first.scenario_id == second.scenario_id and first.variant != second.variant:
        return first.variant or "as it is", second.variant or "as it is"
    return f"run {first.pk}", f"run {second.pk}"


def titles_of(first: Run, second: Run) -> tuple[str, str]:
    """For a file, which is read without the page that says what each run is."""
    one, other = (
        f"{run.variant or run.title} on {run.snapshot.cluster.name} "
        f"of {run.snapshot.taken_at:%Y-%m-%d %H:%M} UTC (run {run.pk})"
        for run in (first, second)
    )
    return one, other


def compare_runs(first: Run, second: Run) -> Comparison:
    for run in (first, second):
        if not run.has_answer:
            raise InputError(f"Run {run.pk} is not a finished simulation.")
    with gc_paused():
        return compare(first.answer, second.answer, names_of(first, second))


def replays_of(first: Run, second: Run) -> tuple[ReplayAnswer, ReplayAnswer, ReplayComparison]:
    """Both must have succeeded."""
    with gc_paused():
        one, other = (decode_answer(REPLAY, run.result_json) for run in (first, second))
        return one, other, compare_replays(one, other, names_of(first, second))


def start_changed(run: Run, more: str, words: str, user: User | None) -> Run:
    """A variation of a run, with `more` after its draft. `words` say what that adds."""
    objects = draft_objects(run.draft) + draft_objects(more)
    names = (each for each in (f"with {words}", words) if len(each) <= _LONGEST_VARIANT)
    return services.start_run(
        run.scenario,
        run.question,
        run.params,
        run.options,
        user,
        snapshot=run.snapshot,
        draft=dump_yaml_documents(objects),
        variant=next(names, "with the changes"),
        name=run.name,
    )


@transaction.atomic
def start_strategies(scenario: Scenario, user: User | None, like: Run | None = None) -> list[Run]:
    """One run for each strategy: the draft, followed by the scheduler's configuration with that scoring.

    The draft, snapshot and options are those of `like`, or else the scenario's.
    """
    source = like or scenario
    objects = draft_objects(source.draft)
    stored = inventory.cluster_objects(source.snapshot, [CONFIGURATION]).of(CONFIGURATION)
    stocks = source.snapshot.typed_summary.totals.devices
    resources = [stock.driver for stock in stocks if stock.source == "plugin"]
    text = source.draft
    if text.lstrip().startswith(("{", "[")) or any(obj["kind"] == CONFIGURATION for obj in objects):
        text = dump_yaml_documents([obj for obj in objects if obj["kind"] != CONFIGURATION])
    return [
        services.start_run(
            scenario,
            options=source.options,
            snapshot=source.snapshot,
            user=user,
            draft=f"{text}\n---\n{dump_yaml(configured([*stored, *objects], strategy, resources))}",
            variant=variant,
        )
        for variant, strategy in STRATEGIES.items()
    ]
