"""Ways to divide utterances into training and test. A copy trains where its original does, and is never tested."""

import re
from collections import defaultdict
from typing import NamedTuple

from emofactor.data.selection import Selection
from emofactor.data.utterance import Utterance
from emofactor.util.errors import UserError, raise_all
from emofactor.util.fingerprint import fingerprint
from emofactor.util.text import natural

MAX_SINGLE_SPEAKER_FOLDS = 12
GROUPED_FOLDS = 5
MAX_OWN_FOLDS = 50
INNER_GROUPS = 3


class Fold(NamedTuple):
    name: str
    train: Selection
    test: Selection
    batch: int = 0  # from 1, where one training set is tested several times

    @property
    def folder(self) -> str:
        """A fold may be named after a speaker, and a speaker after anything."""
        plain = re.sub(r"[^\w-]+", "_", self.name)[:60]
        return plain if plain == self.name else f"{plain}-{fingerprint(self.name)[:6]}"

    def shares_speakers(self) -> bool:
        """By name, so that it also holds for two tables of one study."""
        trained = {u.speaker.casefold() for u in self.train}
        tested = {u.speaker.casefold() for u in self.test}
        return not trained.isdisjoint(tested)


def _speakers(utterances: Selection) -> list[str]:
    return sorted(set(utterances.speaker_ids), key=natural)


def _holding_out(name: str, speakers: list[str], utterances: Selection) -> Fold:
    held_out = set(speakers)
    train, test = utterances.split([speaker in held_out for speaker in utterances.speaker_ids])
    return Fold(name, train, test.originals())


def by_speaker(utterances: Selection, per_fold: int = 0) -> tuple[list[Fold], str]:
    """Speaker-disjoint folds, and their description."""
    speakers = _speakers(utterances)
    if len(speakers) < 2:
        raise UserError("testing on unseen speakers needs at least two speakers")
    if 0 < per_fold < len(speakers):
        groups = [speakers[start : start + per_fold] for start in range(0, len(speakers), per_fold)]
    elif len(speakers) > MAX_SINGLE_SPEAKER_FOLDS:
        groups = [speakers[start::GROUPED_FOLDS] for start in range(GROUPED_FOLDS)]
    else:
        # A fold is named after its speaker, without the corpus.
        folds = [_holding_out(speaker.partition("/")[2], [speaker], utterances) for speaker in speakers]
        return folds, f"leave one speaker out, {len(folds)} folds"
    folds = [_holding_out(str(number), group, utterances) for number, group in enumerate(groups, 1)]
    return folds, f"{len(folds)} folds of unseen speakers"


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
            Selection(u for u in utterances if u.split == name).originals(),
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
    for u in utterances.originals():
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
        tested_audio = {u.digest for u in testing}  # a repeated recording must not be on both sides
        training = [u for u in training if u.digest not in tested_audio]
        trained = {u.id for u in training}
        training += [u for u in utterances if u.original in trained]
        folds.append(Fold(f"split{repeat}", Selection(training), Selection(testing)))
    sizes = f"{len(folds[0].train)} training and {len(folds[0].test)} test recordings"
    return folds, f"{repeats} seeded splits of {sizes}, SHARED speakers"


def one_emotion_batches(fold: Fold) -> list[Fold]:
    """Each speaker's emotions in turn. Speakers start at different ones, and every utterance is tested once."""
    emotions = sorted(set(fold.test.column("emotion")))
    speakers = {speaker: number for number, speaker in enumerate(_speakers(fold.test))}
    members = defaultdict(list)
    for u in fold.test:
        members[1 + (emotions.index(u.emotion) + speakers[u.speaker_id]) % len(emotions)].append(u)
    return [fold._replace(test=Selection(members[batch]), batch=batch) for batch in sorted(members)]


def inner(train: Selection, count: int) -> list[Fold]:
    """Groups of training speakers, held out for calibration."""
    speakers = _speakers(train)
    if len(speakers) < 2:
        return []
    groups = [speakers[start::INNER_GROUPS] for start in range(min(count, len(speakers)))]
    return [_holding_out(f"inner{number}", group, train) for number, group in enumerate(groups, 1)]
