"""The words for a search that ended in an error: the scheduler's where it has some, else ours."""

from typing import NamedTuple

from planner.engine.dra.hardware import Hardware
from planner.engine.dra.matching import BROKEN, MATCH, Evaluation, evaluate
from planner.engine.dra.pod_claims import Batch
from planner.engine.dra.search import Fault, Trouble
from planner.engine.dra.stops import Broken, CannotTell, ClaimStop
from planner.kube.devices.claims import MOST_DEVICES, Option
from planner.kube.devices.slices import Device


class Culprit(NamedTuple):
    """The selector that did not give a device a plain yes or no."""

    in_class: bool
    number: int
    expression: str
    evaluation: Evaluation


def find_culprit(hardware: Hardware, batch: Batch, option: Option, device: Device) -> Culprit | None:
    for in_class, selectors in ((True, batch.demand.class_selectors(option)), (False, option.selectors)):
        for number, expression in enumerate(selectors):
            evaluation = evaluate(expression, device, hardware.version, option.driver is not None)
            if evaluation.verdict != MATCH:
                return Culprit(in_class, number, expression, evaluation)
    return None


def out_of_budget(hardware: Hardware, row: int) -> CannotTell:
    return CannotTell(
        f"the search for devices on {hardware.nodes.names[row]} ran out of budget; "
        "the real scheduler may time out on this claim too"
    )


def stop_for(hardware: Hardware, batch: Batch, row: int, fault: Fault) -> ClaimStop:
    if fault.choice is None:
        return out_of_budget(hardware, row)
    option, claim = fault.choice.option, batch.claims[fault.choice.claim].full_name
    request = f"claim {claim}, request {option.name.rpartition('/')[2]}"
    if fault.trouble is Trouble.TOO_MANY:
        asked = f"number of requested devices {fault.position}"
        return Broken(f"claim {claim}: {asked} exceeds the claim limit of {MOST_DEVICES}")
    if fault.trouble is Trouble.DEAD_END_AFTER_ALL:
        return Broken("stop allocation", "After a request for all devices, the later requests cannot be met.")
    if fault.trouble is Trouble.FLAWED_POOL_FOR_ALL:
        reach = hardware.reach[row][fault.position]
        condition = "being updated" if reach.incomplete else "invalid"
        return Broken(f"{request}: asks for all devices, but resource pool {reach.pool} is currently {condition}")
    device = hardware.devices_on(row)[fault.position]
    if fault.trouble is Trouble.CONSTRAINT_FOR_ALL:
        return Broken(
            f"{request}: cannot add device {device.full_name} because a claim constraint would not be satisfied"
        )
    if fault.trouble is Trouble.INVALID_POOL:
        reach = next(each for each in hardware.reach[row] if device in each.pool.devices)
        return Broken(f"pool {device.pool} is invalid: {reach.invalid}")
    if fault.trouble is Trouble.PAST_THE_SLICE:
        return CannotTell(
            f"{request} asks for more devices than the slice of {device.full_name} lists, which with consumable "
            "capacity can crash kube-scheduler 1.34; 1.35 mends this"
        )
    return _selector_stop(hardware, batch, claim, option, device)


def _selector_stop(hardware: Hardware, batch: Batch, claim: str, option: Option, device: Device) -> ClaimStop:
    culprit = find_culprit(hardware, batch, option, device)
    if culprit is None:
        return CannotTell(f"device {device.full_name} has the field {device.unmodelled}, which is not modelled")
    owner = f"class {option.device_class}" if culprit.in_class else f"claim {claim}"
    verdict, error, stage = culprit.evaluation
    if verdict != BROKEN:
        return CannotTell(f"{owner}: selector #{culprit.number} uses CEL that Stowplan does not support: {error}")
    if option.driver is not None:
        return Broken(
            f'checking structured parameters failed: checking node "{device.pool}" and resources of driver '
            f'"{device.driver}": evaluate {"filter" if culprit.in_class else "request"} CEL expression: {error}'
        )
    place = f" on device {device.full_name}" if hardware.behaviour.names_failed_device and stage == "runtime" else ""
    return Broken(f"{owner}: selector #{culprit.number}{place}: CEL {stage} error: {error}")
