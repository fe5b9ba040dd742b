"""Knowledge bases in the formats of other programs."""

from xshell.knowledge.spelling import fold


def unique_name(name: str, taken: set[str]) -> str:
    """The name, numbered if it is among the folded names `taken`, to which it is then added."""
    spelling, number = name, len(taken)
    while fold(spelling) in taken:
        number += 1
        spelling = f"{name}-{number}"
    taken.add(fold(spelling))
    return spelling
