"""The ways in which an expression can fail."""


class CelError(Exception):
    """Any failure of an expression."""


class CelInvalid(CelError):
    """Kubernetes would refuse the expression."""


class CelBadConstant(CelInvalid):
    """A constant part fails, as in int("x"). The API server reports that as an internal error."""


class CelUnsupported(CelError):
    """Kubernetes may well accept the expression, but Stowplan cannot evaluate it."""


class CelRuntimeError(CelError):
    """The expression failed on these inputs. The text is Kubernetes' own."""
