"""Reading scenarios and runs for lists."""

from typing import Any

from django.db.models import F, OuterRef, QuerySet, Subquery

from planner.questions.strategies import STRATEGIES
from planner.scenarios.models import Run, RunQuerySet, Scenario, VerdictChange

_BULKY = ("snapshot__summary", "snapshot__report", "snapshot__parts", "snapshot__usage")


def scenarios() -> QuerySet[Any]:
    """Each with last_run, last_state, last_question, last_verdict, last_words and last_summary.

    Variations do not count. `compared` and `compared_with` are the runs of its last comparison of strategies.
    """
    spread, packed = (Run.objects.filter(scenario=OuterRef("pk"), variant=name)[:1] for name in STRATEGIES)
    last = Run.objects.listed().filter(scenario=OuterRef("pk"), variant="")[:1]
    return (
        Scenario.objects.select_related("snapshot__cluster", "updated_by", "owner")
        .defer(*_BULKY)
        .annotate(
            last_run=Subquery(last.values("pk")),
            last_state=Subquery(last.values("job__state")),
            last_question=Subquery(last.values("question")),
            last_verdict=Subquery(last.values("verdict")),
            last_words=Subquery(last.values("verdict_words")),
            last_summary=Subquery(last.values("summary")),
            compared=Subquery(spread.values("pk")),
            compared_with=Subquery(packed.values("pk")),
            compared_state=Subquery(packed.values("job__state")),
        )
    )


def runs() -> RunQuerySet:
    found = Run.objects.select_related("job", "scenario", "snapshot__cluster", "created_by")
    return found.defer("scenario__draft", "scenario__params", *_BULKY)


def verdict_changes() -> QuerySet[VerdictChange]:
    """Each with `words` and `previous_words`, while its runs are kept."""
    found = VerdictChange.objects.select_related("scenario__snapshot__cluster")
    found = found.annotate(words=F("run__verdict_words"), previous_words=F("previous_run__verdict_words"))
    return found.defer("scenario__draft", *(f"scenario__{field}" for field in _BULKY))
