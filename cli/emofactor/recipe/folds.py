"""Ways to divide utterances into training and test."""

import re
from collections import defaultdict
from typing import NamedTuple

from emofactor.data.selection import Selection
from emofactor.data.utterance import Utterance
from emofactor.util.errors import UserError, raise_all
from emofactor.util.fingerprint import fingerprint
from emofactor.util.text import natural

MAX_SINGLE_SPEAKER_FOLDS, GROUPED_FOLDS, MAX_OWN_FOLDS = 12, 5, 50
INNER_GROUPS = 3


class Fold(NamedTuple):
    name: str
    train: Selection
    test: Selection

    @property
    def folder(self) -> str:
        """A fold may be named after a speaker, and a speaker after anything."""
        plain = re.sub(r"[^\w-]+", "_", self.name)[:60]
        return plain if plain == self.name else f"{plain}-{fingerprint(self.name)[:6]}"

    def shares_speakers(self) -> bool:
        """By name, so that it also holds for two tables of one study."""
        people = [{u.speaker.casefold() for u in side} for side in (self.train, self.test)]
        return not people[0].isdisjoint(people[1])


def _people(utterances: Selection) -> list[str]:
    return sorted(set(utterances.people), key=natural)


def _holding_out(name: str, people: list[str], utterances: Selection) -> Fold:
    held = set(people)
    return Fold(name, *utterances.split([person in held for person in utterances.people]))


def by_speaker(utterances: Selection, per_fold: int = 0) -> tuple[list[Fold], str]:
    """Speaker-disjoint folds, and their description."""
    people = _people(utterances)
    if len(people) < 2:
        raise UserError("testing on unseen speakers needs at least two speakers")
    if not 0 < per_fold < len(people) and len(people) <= MAX_SINGLE_SPEAKER_FOLDS:
        folds = [_holding_out(person.partition("/")[2], [person], utterances) for person in people]
        return folds, f"leave one speaker out, {len(folds)} folds"
    if 0 < per_fold < len(people):
        groups = [people[start : start + per_fold] for start in range(0, len(people), per_fold)]
    else:
        groups = [people[start::GROUPED_FOLDS] for start in range(GROUPED_FOLDS)]
    return [
        _holding_out(str(number), group, utterances) for number, group in enumerate(groups, 1)
    ], f"{len(groups)} folds of unseen speakers"


def own_split(utterances: Selection) -> tuple[list[Fold], str]:
    """The user's: train and test, or one name for each fold."""
    names = sorted(set(utterances.column("split")), key=natural)
    if names == ["test", "train"]:
        names = ["test"]
    elif not 2 <= len(names) <= MAX_OWN_FOLDS or not {"train", "test"}.isdisjoint(names):
        raise UserError(
            f"the split column must say train and test, or name 2 to {MAX_OWN_FOLDS} folds; it says:"
            f" {', '.join(names[:10])}"
        )
    folds = [
        Fold(
            name,
            Selection(u for u in utterances if u.split != name),
            Selection(u for u in utterances if u.split == name),
        )
        for name in names
    ]
    for fold in folds:
        untaught = set(fold.test.column("emotion")) - set(fold.train.column("emotion"))
        raise_all(
            f"these classes are only in the split '{fold.name}', so they cannot be learnt for it", sorted(untaught)
        )
    shared = any(fold.shares_speakers() for fold in folds)
    return folds, f"the corpus's own split, {'SHARED' if shared else 'unseen'} speakers"


def shared_speaker_splits(
    utterances: Selection, train: int, test: int, per_speaker: bool, repeats: int, seed: int
) -> tuple[list[Fold], str]:
    """The second paper's: so many of each emotion at random. A smaller class is divided in the same proportion."""
    cells = defaultdict(list)
    for u in utterances:
        cells[u.emotion, u.speaker if per_speaker else ""].append(u)
    folds = []
    for repeat in range(1, repeats + 1):
        training: list[Utterance] = []
        testing: list[Utterance] = []
        for cell in cells.values():
            order = [u for _, u in sorted((fingerprint(seed, repeat, u.id), u) for u in cell)]
            held = min(test, max(1, len(cell) * test // (train + test)))
            testing += order[:held]
            training += order[held : held + train]
        heard = {u.digest for u in testing}  # a repeated recording must not be on both sides
        folds.append(
            Fold(f"split{repeat}", Selection(u for u in training if u.digest not in heard), Selection(testing))
        )
    sizes = f"{len(folds[0].train)} training and {len(folds[0].test)} test recordings"
    return folds, f"{repeats} seeded splits of {sizes}, SHARED speakers"


def inner(train: Selection, count: int) -> list[Fold]:
    """Groups of training speakers, held out for calibration."""
    people = _people(train)
    groups = [people[start::INNER_GROUPS] for start in range(min(count, len(people)))] if len(people) > 1 else []
    return [_holding_out(f"inner{number}", group, train) for number, group in enumerate(groups, 1)]
