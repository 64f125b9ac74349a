"""The cause of a failed allocation in words: a clause for the result's first sentence, and the sentences behind it."""

from collections import Counter
from typing import NamedTuple

from planner.engine.dra.attempt import Attempt
from planner.engine.dra.funnel import Funnel
from planner.engine.dra.pod_claims import Batch
from planner.engine.dra.pools import positions
from planner.engine.dra.results import ConstraintProblem, ConstraintSide
from planner.engine.dra.shortfall import noun, short_name
from planner.engine.dra.state import Devices
from planner.engine.wording import agreeing, counted

_MOST_VALUES = 8


class Cause(NamedTuple):
    clause: str  # follows a plural subject
    summary: str


def of_shortage(funnel: Funnel) -> Cause:
    """Why no feasible node has enough devices for one request."""
    option = funnel.option
    thing = noun(funnel.option)
    dry = funnel.dry
    subject = f"Claim {funnel.claim}" + (f" ({funnel.name})" if funnel.name else "")
    if dry is None:
        if funnel.count is None:
            summary = f"{subject} asks for every matching {thing} of a node, and on each one some are unavailable."
            return Cause(f"lack a node with all of its {thing}s free", summary)
        summary = f"{subject} needs {counted(funnel.count, thing)} on one node, and no feasible node has more than "
        return Cause(f"lack a node with {funnel.count} free {thing}s", f"{summary}{funnel.most} free.")
    index = next(index for index, sieve in enumerate(funnel.sieves) if sieve is dry)
    count = int(funnel.sieves[max(index - 1, 0)].left.sum())
    before = counted(count, thing)
    kind = f"the class {option.device_class}"
    clause, reason = {
        "published": (
            "ask for devices that no driver publishes",
            "No driver publishes devices: there is no ResourceSlice with any.",
        ),
        "pool": (
            "ask for devices in unusable pools",
            "Every published device is in a pool that is incomplete, invalid or out of any node's reach.",
        ),
        "class": (
            f"ask for {kind}, which matches no device",
            f"No device in a usable pool matches {kind}. Only a class's selectors count, not its name.",
        ),
        "selector": (
            f"ask for a {thing} that does not exist",
            f"{subject}: none of {before} {dry.label.replace('match', 'matches', 1)}.",
        ),
        "capacity": (f"ask for more than any {thing} can give", f"{subject}: none of {before} {dry.label}."),
        "free": (f"lack a free {thing}", f"{subject} matches {before}, and none is free."),
        "tolerated": (
            f"lack an untainted {thing}",
            f"{subject} does not tolerate the taints on the {before} left free.",
        ),
        "reachable": (
            f"lack a node that suits them and has a free {thing}",
            f"{subject} could use {before}, but only on nodes that the pod cannot run on.",
        ),
    }[dry.stage]
    return Cause(clause, reason)


def constraint_problem(devices: Devices, batch: Batch, number: int, row: int) -> tuple[Cause, ConstraintProblem]:
    """A constraint as it stands on one node."""
    demand = batch.demand
    constraint = demand.plan.constraints[number]
    problem = demand.problem(row)
    attempt = Attempt(problem, *devices.ledger.on_node(row))
    covered = [choice for choice in demand.plan.choices if number in choice.constraints]
    sides, phrases = [], []
    for choice in covered:
        found = [problem.devices[at].attribute(constraint.attribute) for at in positions(attempt.would_do(choice))]
        values = Counter(attribute.shown for attribute in found if attribute)
        sides.append(ConstraintSide(choice.option.name, dict(sorted(values.items())), found.count(None)))
        phrases.append(_side_phrase(sides[-1], noun(choice.option)))
    node = devices.hardware.nodes.names[row]
    name = short_name(constraint.attribute)
    same = constraint.kind == "matchAttribute"
    rule = (
        f"must all have the same {constraint.attribute}"
        if same
        else f"must each have a different {constraint.attribute}"
    )
    message = f"The devices {rule}. On {node}, {'; '.join(phrases)}."
    things = list(dict.fromkeys(noun(choice.option) for choice in covered))
    if same and len(things) == 2 and ("pci" in name.lower() or "numa" in name.lower()):
        clause = f"lack a {things[0]} beside their {things[1]}"
    else:
        clause = (
            f"lack {things[0] if len(things) == 1 else 'device'}s with {'the same' if same else 'different'} {name}"
        )
    claim = batch.claims[covered[0].claim].name
    return Cause(clause, message), ConstraintProblem(claim, constraint.kind, constraint.attribute, node, sides, message)


def _side_phrase(side: ConstraintSide, thing: str) -> str:
    if not side.values:
        lacking = f"the {counted(side.lacking, 'free ' + thing)} for {side.request} {agreeing('lack it', side.lacking)}"
        return lacking if side.lacking else f"no {thing} is free for {side.request}"
    values = [value if count == 1 else f"{value} (×{count})" for value, count in side.values.items()]
    more = f" and {len(values) - _MOST_VALUES} more" if len(values) > _MOST_VALUES else ""
    without = f", and {side.lacking} without it" if side.lacking else ""
    return f"the free {thing}s for {side.request} have {', '.join(values[:_MOST_VALUES])}{more}{without}"
