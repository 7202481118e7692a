def words(name: str) -> str:
    """`low_energy` as a page writes it."""
    text = name.replace("_", " ")
    return text[:1].upper() + text[1:]
