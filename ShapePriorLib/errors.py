"""The error that users see."""


class ShapePriorError(Exception):
    """Something that the user can put right. The message is one line that names the cause and the remedy."""


def require(condition: object, message: str) -> None:
    """Raise `ShapePriorError(message)` unless `condition` holds."""
    if not condition:
        raise ShapePriorError(message)


class SideInDoubt(ShapePriorError):
    """The work can go on once the user has said whether the organ is the left or the right one."""
