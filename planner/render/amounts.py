"""Amounts of a resource, as people say them."""

from planner.kube.quantity import is_bytes, spoken


def amount_of(resource: str, count: int, more: bool = False, bare: bool = False) -> str:
    """ "8 GPUs", "2 more CPUs", "16 GiB of memory". `bare` leaves out what a sentence has already named."""
    number = spoken(resource, count)
    if is_bytes(resource):
        return number if bare else f"{number} {'more' if more else 'of'} {resource}"
    if resource == "cpu":
        number, noun = number.split(" ")
    elif resource == "pods" or resource.endswith("/gpu"):
        noun = ("pod" if resource == "pods" else "GPU") + ("" if count == 1 else "s")
    else:
        noun = resource
    return number if bare else f"{number} {'more ' if more else ''}{noun}"
