"""Why a pod's claims cannot be tried on any node. The scheduler's plugin gives each its status."""


class ClaimStop(Exception):
    """`advice` says what the message leaves out, and `clause` is the cause as it would follow a plural subject."""

    def __init__(self, message: str, advice: str = "", clause: str = "") -> None:
        super().__init__(message)
        self.advice, self.clause = advice, clause


class Waiting(ClaimStop):
    """The pod is unschedulable. The message is the scheduler's."""


class Broken(ClaimStop):
    """The scheduler would report this error."""


class CannotTell(ClaimStop):
    """Not modelled, or hidden from us."""


class MissingClass(Waiting):
    def __init__(self, request: str, name: str) -> None:
        super().__init__(f"request {request}: device class {name} does not exist")
        self.name = name
