"""Check an answer's suggestions: write each into the draft, ask again, and keep those that do what they say."""

from collections.abc import Callable, Container, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from planner.engine.results import Advice, Answer, Explanation, Options, PodResult, Suggestion
from planner.engine.simulation.backlog import LARGE_BACKLOG
from planner.engine.world import World
from planner.kube.errors import InputError
from planner.kube.fixes import Fix, Tip
from planner.kube.kinds import Obj
from planner.kube.objects import Key
from planner.questions.common import Judgement
from planner.questions.edits import edited
from planner.questions.following import CannotFollow, Following, Places, Target, places_in
from planner.render.bystanders import bystanders

# A trial costs two units for each pod or queued job, twelve for each workload, and one for every four nodes or two
# pods that were pending already. A unit is about a tenth of a millisecond. Past this, advice is unchecked.
_UNITS, _MOST_TRIALS = 6_000, 40

_EVERY = {0: "it", 1: "it", 2: "both pods"}

Asker = Callable[[list[Obj], Options], Any]


def trials_allowed(world: World, pods: int, workloads: int = 0, waiting: int = 0) -> int:
    units = 2 * pods + 12 * workloads + world.cluster.nodes.size // 4 + waiting // 2
    return min(_UNITS // (units + 1), _MOST_TRIALS)


def check_advice(
    world: World, draft: list[Obj], options: Options, answer: Any, ask_again: Asker, about: Container[Key] = ()
) -> None:
    """Of a simulation's answer, or of a refusal that comes with one explanation. With `about`, only for those pods."""
    aside: set[int] = set()
    if isinstance(answer, Answer):
        explanations = answer.explanations
        aside = bystanders(answer)
        pods = [pod for place, pod in enumerate(answer.pods) if place not in aside]
        workloads = {(pod.namespace, pod.workload) for pod in pods}
        trials = trials_allowed(world, len(pods) + len(answer.workloads), len(workloads), len(aside))
    elif isinstance(answer, Judgement) and answer.verdict != "fits" and getattr(answer, "explanation", None):
        explanations, trials = [answer.explanation], trials_allowed(world, world.cluster.nodes.size)  # type: ignore[attr-defined]
    else:
        return
    checker = _Checker(world, draft, options, answer, ask_again, trials)
    # What the draft asks for comes before the pods that were pending already.
    drafted = {pod.explanation for pod in checker.pods if pod.origin != "pending" or (pod.namespace, pod.name) in about}
    advised = [(number, explanation) for number, explanation in enumerate(explanations) if explanation.advice]
    for number, explanation in sorted(advised, key=lambda item: item[0] not in drafted):
        if number not in drafted and len(aside) >= LARGE_BACKLOG:
            checker.trials = 0  # a draft's answer does not wait for the advice to a long backlog
        if number in drafted or not about:
            for advice in explanation.advice:
                checker.revise(explanation, advice, number)


class _Trial(NamedTuple):
    suggestion: Suggestion
    holds: bool | None  # None if it could not be tried


class _Checker:
    def __init__(
        self, world: World, draft: list[Obj], options: Options, answer: Any, ask_again: Asker, trials: int
    ) -> None:
        self.world = world
        self.draft = draft
        self.options = options
        self.ask_again = ask_again
        self.trials = trials
        self.pods: list[PodResult] = answer.pods if isinstance(answer, Answer) else []
        self.answer = answer

    @cached_property
    def failing(self) -> set[Target]:
        return _failing(self.answer) if isinstance(self.answer, Answer) else set()

    @cached_property
    def _explained(self) -> dict[int, list[PodResult]]:
        found: dict[int, list[PodResult]] = {}
        for pod in self.pods:
            if pod.explanation is not None:
                found.setdefault(pod.explanation, []).append(pod)
        return found

    @cached_property
    def _places(self) -> Places:
        return places_in(self.draft, self.options.namespace or "default")

    def revise(self, explanation: Explanation, advice: Advice, number: int) -> None:
        failed: dict[Target, list[str]] = {}
        for pod in self._explained.get(number, ()):
            failed.setdefault(_target(pod), []).append(pod.name)
        failed = failed or {Target.of(advice.pod.namespace, advice.pod.name, advice.workload): [advice.pod.name]}
        revised = {tip.text: found for tip in advice.tips if (found := self._best(tip, advice, failed))}
        explanation.suggestions = list(revised.values())
        if claims := explanation.claims:
            kept = ((each, revised.get(each.text)) for each in claims.suggestions)
            claims.suggestions = [type(each)(new.text, new.nodes) for each, new in kept if new]

    def _best(self, tip: Tip, advice: Advice, failed: dict[Target, list[str]]) -> Suggestion | None:
        if tip.fix is None:
            return Suggestion(tip.text, tip.nodes)
        first = self._try(tip.fix, advice, failed, tip)
        if first.holds is not False:
            return first.suggestion
        return self._least_far(tip.further, advice, failed)

    def _least_far(
        self, rungs: Sequence[tuple[str, Fix]], advice: Advice, failed: dict[Target, list[str]]
    ) -> Suggestion | None:
        """Bisect for the first rung that holds."""
        low = 0
        high = len(rungs)
        best = None
        while low < high and self.trials:
            middle = (low + high) // 2
            words, fix = rungs[middle]
            trial = self._try(fix, advice, failed, words)
            if trial.holds:
                best, high = trial.suggestion, middle
            else:
                low = middle + 1
        return best

    def _try(self, fix: Fix, advice: Advice, failed: dict[Target, list[str]], said: Tip | str) -> _Trial:
        """`said` is the tip, or the opening words of one that goes further."""
        found = Suggestion(said.text, said.nodes) if isinstance(said, Tip) else Suggestion(said, 0)
        following = Following(self.world.snapshot, self.draft, self._places, advice, failed)
        try:
            edit = following.edit(fix)
            after = self._ask(edited(self.draft, edit), fix.topology_aware) if self.trials else None
        except (CannotFollow, InputError):
            return _Trial(found, None)
        if after is not None and not isinstance(said, Tip):
            own = [pod for pod in after.pods if _target(pod) in following.targets] if self.pods else []
            found.nodes = len({pod.node for pod in own}) or 1
            found.text += f", {_EVERY.get(len(own), f'all {len(own):,} pods')} would fit."
        found.text, found.edit = found.text + following.note, edit
        found.checked = after is not None and self._holds(after, following.targets, set(failed))
        return _Trial(found, None if after is None else found.checked)

    def _ask(self, draft: list[Obj], topology_aware: bool) -> Any:
        self.trials -= 1
        plain = {"explain": False, "explain_pod": "", "claims": False}
        options = msgspec.structs.replace(
            self.options, **plain, topology_aware=topology_aware or self.options.topology_aware
        )
        self.world.on_trial = True
        try:
            return self.ask_again(draft, options)
        finally:
            self.world.on_trial = False

    def _holds(self, after: Any, targets: set[Target], before: set[Target]) -> bool:
        """Every pod of the targets runs, and nothing that fitted has stopped fitting."""
        if not isinstance(after, Answer):
            return bool(after.verdict == "fits")
        failing = _failing(after)
        return not failing & targets and failing <= self.failing | before


def _target(pod: PodResult) -> Target:
    return Target.of(pod.namespace, pod.name, pod.workload)


def _failing(answer: Answer) -> set[Target]:
    """A pod that was preempted for the draft is not the draft's failure."""
    pods = (pod for pod in answer.pods if (pod.status != "scheduled" or pod.stuck) and not pod.preempted_by)
    claims = (claim for claim in answer.claims if claim.status != "scheduled")
    return {
        *map(_target, pods),
        *(Target(claim.namespace, "Pod", f"claim/{claim.name}") for claim in claims),
        *(Target(each.namespace, each.kind, each.name) for each in answer.rollouts if each.status != "complete"),
    }
