"""Terms that say something about a text. No word holds a colon, so none can pass for a label."""

SAMPLED = "sampled:"


def session(number: int) -> str:
    return f"session:{number}"


def stretch(session_number: int, number: int) -> str:
    return f"stretch:{session_number}:{number}"


def role(name: str) -> str:
    return f"role:{name}"


def speaker(word: str) -> str:
    return f"speaker:{word}"


def model(name: str) -> str:
    return f"model:{name.casefold()}"


def month(number: int, year: int | None = None) -> str:
    return f"month:{number}:{year}"


def day(month_number: int, number: int) -> str:
    return f"day:{month_number}:{number}"
