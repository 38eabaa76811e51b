"""Put a count before its noun. It is not in `phrases`, whose stemmer would slow every start."""


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
