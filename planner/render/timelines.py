"""How rollouts and an upgrade go, as tables and as text for a terminal."""

from collections.abc import Iterator

from planner.engine.results import Answer, InterruptedJob, Rollout, UpgradeWave
from planner.engine.wording import listed
from planner.render.text import Table, shortened

_MOST_ROLLOUTS, _MOST_FRAMES, _LAST_WAVES = 10, 24, 20


def rolling(answer: Answer) -> list[Rollout]:
    """Those that replace pods, the stuck ones first. For the others, the pods' own fate says it all."""
    found = [each for each in answer.rollouts if each.timeline[0].old or (each.waits_for and each.explanation is None)]
    return sorted(found, key=lambda each: each.status != "stuck")


def progress_of(rollout: Rollout) -> str:
    old = f", with {rollout.old:,} old" if rollout.old else ""
    return f"{rollout.updated:,} of {rollout.wanted:,} updated{old}"


def fate_of(job: InterruptedJob) -> str:
    return f"It loses {job.pod} on {job.node}, and {'fails' if job.fails else 'with it its progress'}."


def waves_table(answer: Answer) -> Table:
    waves = answer.upgrade.waves if answer.upgrade else []
    header = ["wave", "nodes", "added", "evicted", "left pending", "interrupts", "blocked at"]
    return header, [_wave_row(number, wave, whole=True) for number, wave in enumerate(waves, 1)]


def _wave_row(number: int, wave: UpgradeWave, whole: bool) -> list[object]:
    nodes, added, jobs, blocked = (
        " ".join(names) if whole else listed(names, 2)
        for names in (wave.nodes, wave.added, wave.interrupted, wave.blocked)
    )
    return [number, nodes, added, wave.evicted, wave.pending, jobs, blocked]


def timelines_text(answer: Answer) -> Iterator[str]:
    rollouts = rolling(answer)
    yield from ("\n".join(_rollout_lines(each)) for each in rollouts[:_MOST_ROLLOUTS])
    if more := len(rollouts[_MOST_ROLLOUTS:]):
        yield f"And {more:,} more rollouts; -o json lists them all."
    if upgrade := answer.upgrade:
        rows = [_wave_row(number, wave, whole=False) for number, wave in enumerate(upgrade.waves, 1)]
        # Where it blocks is the last.
        skipped = f"The last {_LAST_WAVES} of {len(rows):,} waves:\n" if rows[_LAST_WAVES:] else ""
        yield skipped + shortened(waves_table(answer)[0], rows[-_LAST_WAVES:])
        yield "\n".join(f"Checked: {pace.text}" for pace in upgrade.paces)
    jobs: list[list[object]] = [[f"{j.namespace}/{j.kind}/{j.name}", fate_of(j)] for j in answer.interrupted]
    yield shortened(["interrupted", "how"], jobs, "json")


def _rollout_lines(rollout: Rollout) -> Iterator[str]:
    yield f"Rollout of {rollout.namespace}/{rollout.kind}/{rollout.name}: {rollout.status}, {progress_of(rollout)}"
    frames = rollout.timeline
    if len(frames) > _MOST_FRAMES:
        frames = [*frames[:-1:2], frames[-1]]
    width = len(str(max(frame.old + frame.starting + frame.updated for frame in frames)))
    for state in ("old", "starting", "updated"):
        yield f"  {state:<9}" + " ".join(f"{getattr(frame, state):>{width}}" for frame in frames)
    if rollout.waits_for:
        yield f"  {rollout.waits_for}"
    yield from (f"  Checked: {remedy.text}" for remedy in rollout.remedies)
