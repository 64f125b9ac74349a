"""Does Stowplan agree with this cluster? A disagreement is how a site's own plugin or webhook shows."""

from planner.engine.results import Options, Progress
from planner.engine.verify.checks import compare_with_cluster
from planner.engine.verify.results import Disagreement, Topic
from planner.engine.wording import listed
from planner.engine.world import World
from planner.kube.kinds import Obj
from planner.questions.common import Judgement, Params
from planner.questions.record import Card, Question
from planner.render.text import Table

_CAUSES = (
    "A scheduler plugin, an extender or a webhook of the cluster's own may be at work, or the cluster changed between "
    "its verdict and the snapshot. If a newer snapshot shows the same, it is not the latter."
)


class Verification(Judgement, kw_only=True):
    checked: int
    by_topic: dict[Topic, int]
    disagreements: list[Disagreement]

    def table(self) -> Table:
        rows: list[list[object]] = [[d.noun, d.namespace, d.name, d.cluster, d.stowplan] for d in self.disagreements]
        return ["what", "namespace", "name", "the cluster", "Stowplan"], rows

    def text(self) -> str:
        shown = [str(each) for each in self.disagreements[:50]]
        more = [f"{left:,} more are in the JSON and CSV."] if (left := len(self.disagreements) - len(shown)) else []
        return "\n\n".join([self.summary, *shown, *more, *self.assumptions])


def verify(world: World, draft: list[Obj], params: Params, options: Options, progress: Progress) -> Verification:
    found = compare_with_cluster(world)
    answer = Verification(checked=found.checked, by_topic=found.by_topic, disagreements=found.disagreements)
    if hidden := world.cluster.objects.info.forbidden("Node", "Pod"):
        answer.verdict, answer.summary = "unknown", f"The import could not list {hidden[0]}s."
    elif not found.checked:
        answer.summary = "The snapshot records no verdict to compare with."
    else:
        answer.summary = (
            f"Stowplan agrees with this cluster on {found.agreeing:,} of {found.checked:,}. "
            f"It checked {listed(found.scope)}."
        )
    if found.disagreements:
        answer.verdict, answer.assumptions = "does-not-fit", [_CAUSES]
    return answer


QUESTION = Question(
    title="Does Stowplan agree?",
    help="""Compare Stowplan with what the snapshot records of its own cluster.

    That is why pods are pending, where pods run, what budgets allow, and what Kueue admits.
    Exits 1 on a disagreement.""",
    options=("kube_version", "now"),
    simulates=False,
    draft="none",
    run=verify,
    answer=Verification,
    verdict_words={"fits": "agrees", "does-not-fit": "disagrees"},
    card=Card(90, "With the cluster's own verdicts", "circle-check", "Compare"),
)
