"""Which class is the neutral one, the origin of the emotion factors (first paper, eqs. 8 and 9)."""

from collections.abc import Collection

from emofactor.data.emotions import usual_name

NEUTRAL = "neutral"
HOW_TO_NAME = "name it in a --config file, as in 'labels: {neutral: NAME}'"


def neutral_class(classes: Collection[str], named: str) -> str:
    """The one that the settings name, or else the only one with a usual name of neutral; or none."""
    for name in (named, NEUTRAL):
        if name in classes:
            return name
    usual = [name for name in classes if usual_name(name) == NEUTRAL]
    return usual[0] if len(usual) == 1 else ""


def neutral_notes(classes: Collection[str], named: str, own: bool = True) -> list[str]:
    """What a reader of the figures must know. Only a user's `own` labels can be named in the settings."""
    found = neutral_class(classes, named)
    if not any(classes) or found in (named, NEUTRAL):
        return []
    if found:
        return [f"'{found}' is taken for the neutral class. If that is another one, {HOW_TO_NAME}"]
    skipped = "it has no neutral class, so the first paper's neutral shift (eqs. 8 and 9) and enrolment are left out"
    return [f"{skipped}. If one of its classes is neutral, {HOW_TO_NAME}" if own else skipped]
