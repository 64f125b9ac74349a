"""scale: set how many pods a workload has."""

from typing import Annotated

from msgspec import Meta

from planner.engine.cluster.owners import parent_of
from planner.engine.controllers.autoscaler import PodAutoscalers
from planner.engine.simulation.state import Simulation
from planner.engine.steps.base import OnObject
from planner.kube.errors import InputError
from planner.kube.kinds import KINDS, with_field


class Scale(OnObject, kw_only=True):
    replicas: Annotated[int, Meta(ge=0)]

    def run(self, sim: Simulation) -> None:
        paths = {key: kind.workload.scale for key, kind in KINDS.items() if kind.workload and kind.workload.scale}
        if self.kind not in paths:
            raise InputError(f"only these kinds can be scaled: {', '.join(paths)}", field="kind")
        workload = self.chosen(sim)[1]
        if (parent := parent_of(workload)) and parent.kind == "Deployment":
            raise InputError(f"{parent.title} would scale it back; scale that instead", field="name")
        sim.draft_workload(PodAutoscalers(sim).bounded(with_field(workload, paths[self.kind], self.replicas)))


STEP = Scale
