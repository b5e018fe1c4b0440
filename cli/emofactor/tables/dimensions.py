"""Ratings on continuous scales, such as arousal and valence. They are learnt by regression."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import NamedTuple

from emofactor.data.fields import NO_VALUE
from emofactor.data.listing import Listing
from emofactor.data.utterance import Ratings, Utterance
from emofactor.util.errors import UserError
from emofactor.util.text import label, number

UNNAMED = "rating"  # the dimension of numbers that stand where emotions would
MAX_RATING = 1e9


class Rating(NamedTuple):
    speaker: str
    value: float


def is_number(text: str) -> bool:
    try:
        number(text)
    except ValueError:
        return False
    return True


def are_ratings(labels: Iterable[str]) -> bool:
    """Whether the labels are numbers, some with a fraction. Whole numbers alone are taken for codes of classes."""
    given = set(labels).difference(NO_VALUE)
    return all(map(is_number, given)) and any(not number(text).is_integer() for text in given)


def of_cells(cells: dict[str, list[str]]) -> Ratings:
    """Average each dimension's cells, one for each rater. A dimension with only empty cells is left out."""
    ratings = []
    for name, of_raters in cells.items():
        given = [cell for cell in of_raters if label(cell) not in NO_VALUE]
        for cell in given:
            if not is_number(cell) or abs(number(cell)) > MAX_RATING:
                raise UserError(
                    f"its {name}, '{cell}', is not a rating; write a number, or leave the cell empty."
                    " To learn no dimensions, set 'columns: {dimensions: null}' in a --config file"
                )
        if given:
            ratings.append((name, fmean(map(number, given))))
    return tuple(ratings)


def take_from_labels(listing: Listing) -> None:
    """If the labels are ratings, such as 1.3, they become a dimension."""
    labels = {u.id: [u.emotion] if u.emotion else listing.ratings.get(u.id, []) for u in listing.utterances}
    if are_ratings(text for own in labels.values() for text in own):
        listing.utterances = [
            u._replace(emotion="", dimensions=u.dimensions + of_cells({UNNAMED: labels[u.id]}))
            for u in listing.utterances
        ]
        listing.ratings = {}
        listing.notes.append(f"the labels are numbers with fractions, so they are learnt as a dimension, '{UNNAMED}'")


def only_rated(utterances: list[Utterance]) -> bool:
    """Whether the corpus has ratings but no emotion labels."""
    return any(u.dimensions for u in utterances) and not any(u.emotion for u in utterances)


def by_dimension(utterances: Iterable[Utterance]) -> dict[str, list[Rating]]:
    """The ratings of each dimension, with the dimensions in alphabetical order."""
    found = defaultdict(list)
    for u in utterances:
        for name, value in dict(u.dimensions).items():
            found[name].append(Rating(u.speaker, value))
    return dict(sorted(found.items()))


def gaps(utterances: list[Utterance]) -> Iterator[str]:
    """A note for each dimension that some utterances lack."""
    for name, rated in by_dimension(utterances).items():
        if lacking := len(utterances) - len(rated):
            yield f"{lacking} of {len(utterances)} recordings have no {name}, and neither train nor test that dimension"


def leave_out_unlearnable(listing: Listing) -> None:
    """Of a training corpus. If nothing else could be learnt, they stay, and are its `problems`."""
    unlearnable = _unlearnable(listing.utterances)
    kept = [
        u._replace(dimensions=tuple((name, rating) for name, rating in u.dimensions if name not in unlearnable))
        for u in listing.utterances
    ]
    if any(u.emotion or u.dimensions for u in kept):
        listing.utterances = kept
        listing.notes += [f"{reason}, and are left out" for reason in unlearnable.values()]


def problems(utterances: list[Utterance]) -> Iterator[str]:
    for reason in _unlearnable(utterances).values():
        yield f"{reason}; give emotions, or other ratings"


def _unlearnable(utterances: list[Utterance]) -> dict[str, str]:
    """Dimension -> why."""
    reasons = {}
    for name, rated in by_dimension(utterances).items():
        speakers = {rating.speaker for rating in rated}
        values = {rating.value for rating in rated}
        for what, count in {"speaker": len(speakers), "value": len(values)}.items():
            if count < 2:
                reasons[name] = f"the ratings of {name} are of one {what} only, so they cannot be learnt"
    return reasons
