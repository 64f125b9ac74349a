"""Rules for the fields that claims, classes and slices share."""

import json
from collections.abc import Sequence

from planner.kube import names
from planner.kube.validation.report import INVALID, WRONG_TYPE, Field, show

MAX_EXPRESSION_BYTES = 10 * 1024
MAX_RAW_BYTES = 10 * 1024


def check_driver(driver: Field) -> None:
    if not driver:
        driver.required()
    if driver or not driver.since(35):
        driver.fits_bytes(63)
        driver.check(lambda text: names.dns_subdomain(text.lower()))


def check_pool(pool: Field) -> None:
    if not pool:
        pool.required()
        return
    pool.fits_bytes(253)
    for part in pool.text.split("/"):
        pool.holding(part).check(names.dns_subdomain)


def distinct_items(items: Field, limit: int | None = None, key: str = "") -> Sequence[Field]:
    """The items of a bounded list without duplicates. From 1.35 a duplicate is reported on the item, not its key."""
    checked = list(items) if limit is None else items.at_most(limit)
    if checked and key and items.since(35):
        items.holding([item[key].text for item in checked]).unique()
    elif checked:
        items.unique(key)
    return checked


def check_attribute_name(name: Field, needs_domain: bool = False) -> None:
    if not name and not name.since(35):
        name.required()
        return
    parts = name.text.split("/")
    if needs_domain and len(parts) == 1:
        fault = name.invalid if name.since(32) else name.holding(None)["domain"].required
        fault(f"must include a domain, as in gpu.example.com/{name.text:.40}")
    if len(parts) > 2:
        if needs_domain and name.since(35):
            name.invalid("must not contain more than one slash")
        return
    missing = name.invalid if name.since(35) else name.required
    if len(parts) == 2 and not parts[0]:
        missing("the domain must not be empty")
    elif len(parts) == 2:
        check_driver(name.holding(parts[0]))
    if len(parts) == 2 and not parts[1]:
        missing("the name must not be empty")
    else:
        name.holding(parts[-1]).fits_bytes(32)
        for problem in names.c_identifier(parts[-1]):
            reason = INVALID if name.since(34) else WRONG_TYPE
            name.report.error(name.path, reason, f"Invalid value: {show(parts[-1])}: {problem}")


def check_selectors(selectors: Field, stored: bool = False) -> None:
    for selector in selectors.at_most(32):
        expression = selector["cel"]["expression"]
        if not selector["cel"].is_set:
            selector["cel"].required()
        elif not stored and (not expression.since(32) or expression.fits_bytes(MAX_EXPRESSION_BYTES)):
            check_expression(expression)


def check_expression(expression: Field) -> None:
    """Compile a selector in the environment of the report's release."""
    from planner.kube import cel  # slow to load, and most objects have no selector
    from planner.kube.cel.budget import COST_LIMIT
    from planner.kube.cel.errors import CelBadConstant

    report = expression.report
    try:
        if not expression.since(31):
            cel.compile_named_selector(expression.text)
            return
        selector = cel.compile_selector(expression.text, report.version, new=True)
        if expression.since(32) and selector.estimated_cost() > COST_LIMIT:
            expression.forbidden("too complex, exceeds cost limit")
    except CelBadConstant as error:
        report.error(expression.path, "InternalError", f"Internal error: {error}")
    except cel.CelInvalid as error:
        report.error(expression.path, INVALID, f"Invalid value: {error}")
    except cel.CelUnsupported as error:
        report.warn(expression.path, "UnsupportedExpression", f"Stowplan can neither check nor evaluate this: {error}")


def check_config(config: Field, stored: bool = False) -> None:
    opaque = config["opaque"]
    if opaque.is_set:
        check_driver(opaque["driver"])
        check_raw(opaque["parameters"], limited=opaque.since(32) and not stored)
    else:
        opaque.required()


def check_raw(raw: Field, limited: bool = True) -> None:
    if not raw.is_set:
        raw.required()
    elif limited and _json_size(raw.value.data) > MAX_RAW_BYTES:
        raw.too_long(MAX_RAW_BYTES)
    elif not isinstance(raw.value.data, dict):
        raw.holding(None).invalid("must be a JSON object")


def _json_size(data: object) -> int:
    """As kubectl sends it, without spaces."""
    return names.byte_length(json.dumps(data, separators=(",", ":"), ensure_ascii=False, default=str, skipkeys=True))


def taint_effects(field: Field) -> tuple[str, ...]:
    return ("NoExecute", "NoSchedule", "None") if field.since(35) else ("NoExecute", "NoSchedule")


def check_taint(taint: Field) -> None:
    taint["key"].check(names.qualified_name)
    taint["value"].check(names.label_value)
    if taint["effect"]:
        taint["effect"].one_of(*taint_effects(taint))
    else:
        taint["effect"].required()


def check_tolerations(tolerations: Field) -> None:
    for toleration in tolerations:
        if toleration["key"]:
            toleration["key"].check(names.qualified_name)
        toleration["operator"].one_of("Equal", "Exists")
        if toleration["operator"].text == "Equal":
            toleration["value"].check(names.label_value)
        elif toleration["operator"].text == "Exists" and toleration["value"]:
            toleration["value"].invalid("must be empty for operator `Exists`")
        toleration["effect"].one_of("", *taint_effects(toleration))


def check_binding_conditions(owner: Field) -> None:
    success, failure = owner["bindingConditions"], owner["bindingFailureConditions"]
    for conditions, others in ((success, failure), (failure, success)):
        for condition in distinct_items(conditions, 4):
            condition.check(names.qualified_name)
        if others and not conditions:
            conditions.invalid("bindingConditions and bindingFailureConditions must be given together")
    for condition in failure:
        if condition.text in (success.value or ()):
            condition.invalid("must not also be in bindingConditions")
