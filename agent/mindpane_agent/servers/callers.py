"""How a program that calls one of our servers is named in a file's history."""

_NAME_LENGTH = 60


def caller_name(claimed: str, door: str) -> str:
    """Name a caller with the protocol it used, so that it cannot pass for the app or a command."""
    printable = "".join(c if c.isprintable() else " " for c in claimed[:_NAME_LENGTH])
    return f"{' '.join(printable.split()) or 'a client'} via {door}"
