"""Rollouts and an upgrade's waves, laid out for a run's page. Positions are percentages of a drawing."""

from typing import Any, NamedTuple

from django.http import HttpRequest

from planner.engine.results import Answer, Frame, Remedy, Rollout, Upgrade, UpgradeWave
from planner.kube.written import changes_object
from planner.render.timelines import fate_of, progress_of, rolling
from planner.sources.writing import dump_yaml
from planner.web.common import paginate

_ROLLOUTS_PER_PAGE = 3
_WAVES_PER_PAGE = 6
_JOBS_PER_PAGE = 8
_IN_A_REPORT = 200
_FEWEST_COLUMNS = 8  # so that a rollout of two steps is not drawn as two slabs


class WaveBlock(NamedTuple):
    state: str
    y: str
    height: str


class FrameColumn(NamedTuple):
    x: str
    width: str
    frame: Frame
    blocks: list[WaveBlock]


class RolloutChart(NamedTuple):
    rollout: Rollout
    progress: str
    columns: list[FrameColumn]
    wanted_y: str
    end_x: str
    remedies: list[tuple[str, str]]  # each with its YAML


class WaveCell(NamedTuple):
    number: int
    wave: UpgradeWave
    state: str  # done, disrupts or blocked
    x: str
    width: str


def timelines_context(request: HttpRequest, answer: Answer, report: bool) -> dict[str, Any]:
    def page(items: list[Any], size: int, param: str) -> Any:
        return paginate(request, items, _IN_A_REPORT if report else size, param)

    rollouts = page(rolling(answer), _ROLLOUTS_PER_PAGE, "rollouts")
    cells = _cells(answer.upgrade or None)
    waves = page(cells, _WAVES_PER_PAGE, "waves")
    if cells and cells[-1].state == "blocked" and "waves" not in request.GET and not report:
        waves = waves.paginator.page(waves.paginator.num_pages)
    return {
        "rollouts": rollouts,
        "charts": [_chart(rollout) for rollout in rollouts],
        "wave_cells": cells,
        "waves": waves,
        "interrupted": page([(job, fate_of(job)) for job in answer.interrupted], _JOBS_PER_PAGE, "jobs"),
    }


def _percent(part: float, whole: float) -> str:
    return f"{100 * part / whole:.3f}%"


def _chart(rollout: Rollout) -> RolloutChart:
    frames = rollout.timeline
    top = 1.1 * max(1, rollout.wanted, *(frame.updated + frame.starting + frame.old for frame in frames))
    slots = max(len(frames) + (rollout.status == "stuck"), _FEWEST_COLUMNS)
    columns = []
    for place, frame in enumerate(frames):
        blocks, below = [], 0
        for state in ("updated", "old", "starting"):
            if pods := getattr(frame, state):
                below += pods
                blocks.append(WaveBlock(state, _percent(top - below, top), _percent(pods, top)))
        columns.append(FrameColumn(_percent(place, slots), _percent(0.88, slots), frame, blocks))
    remedies = [(remedy.text, _as_yaml(remedy)) for remedy in rollout.remedies]
    wanted_y = _percent(top - rollout.wanted, top)
    end_x = _percent(len(frames), slots)
    return RolloutChart(rollout, progress_of(rollout), columns, wanted_y, end_x, remedies)


def _as_yaml(remedy: Remedy) -> str:
    return dump_yaml(remedy.patch or changes_object(remedy.steps))


def _cells(upgrade: Upgrade | None) -> list[WaveCell]:
    """Each wave is as wide as its share of the nodes, those that are never reached included."""
    if upgrade is None:
        return []
    total = max(upgrade.nodes, sum(len(wave.nodes) for wave in upgrade.waves))
    done = 0
    cells = []
    gap = total / 250 if len(upgrade.waves) <= 80 else 0
    for number, wave in enumerate(upgrade.waves, 1):
        if wave.blocked:
            state = "blocked"
        elif wave.pending or wave.interrupted:
            state = "disrupts"
        else:
            state = "done"
        width = max(len(wave.nodes) - gap, total / 150 if state != "done" else len(wave.nodes) / 2)
        cells.append(WaveCell(number, wave, state, _percent(min(done, total - width), total), _percent(width, total)))
        done += len(wave.nodes)
    return cells
