"""Several raters' labels: the vote, ties, and how well the raters agree."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from emofactor.data.listing import Listing

NO_AGREEMENT = "no agreement"
TIES_NAMED = 20

log = logging.getLogger(__name__)


def vote(labels: Sequence[str]) -> str:
    """The label that more raters gave than any other."""
    counts = Counter(labels)
    most = max(counts.values())
    winners = [name for name, count in counts.items() if count == most]
    return winners[0] if len(winners) == 1 else NO_AGREEMENT


def alpha(recordings: Iterable[Sequence[str]]) -> float | None:
    """Krippendorff's alpha for nominal labels, with any number of raters for each recording (Krippendorff 2011, C).

    None if no two labels could have differed.
    """
    totals = Counter[str]()
    observed = 0.0
    for labels in recordings:
        if len(labels) > 1:
            totals.update(labels)
            observed += _unlike_pairs(Counter(labels)) / (len(labels) - 1)
    if len(totals) < 2:
        return None
    return 1 - (totals.total() - 1) * observed / _unlike_pairs(totals)


def _unlike_pairs(counts: Counter[str]) -> int:
    return counts.total() ** 2 - sum(count**2 for count in counts.values())


def settle(listing: Listing) -> None:
    """Give each utterance without a label its raters' vote. Ties are left out, and a note names them."""
    votes = {key: vote(labels) for key, labels in listing.ratings.items()}
    several = sum(len(labels) > 1 for labels in listing.ratings.values())
    if several:
        value = alpha(listing.ratings.values())
        figure = "undefined, as all labels are the same" if value is None else f"{value:.3f}"
        listing.notes.append(f"Krippendorff's alpha is {figure} (nominal; {several} recordings with several raters)")
    overruled = sum(u.emotion != votes[u.id] for u in listing.utterances if u.emotion and u.id in votes)
    if overruled:
        listing.notes.append(f"the emotion column labels {overruled} recording(s) otherwise than the vote, and is kept")

    utterances = [u._replace(emotion=u.emotion or votes.get(u.id, "")) for u in listing.utterances]
    listing.utterances = [u for u in utterances if u.emotion != NO_AGREEMENT]
    tied = [u for u in utterances if u.emotion == NO_AGREEMENT]
    if not tied:
        return
    for u in tied:
        log.info("tie, left out: %s %s", u.where, ", ".join(listing.ratings.get(u.id, [])))
    names = ", ".join(u._replace(path=Path(u.path).name).where for u in tied[:TIES_NAMED])
    if len(tied) > TIES_NAMED:
        names += ", and more in the log of stage 0"
    listing.notes.append(
        f"the raters tie on {len(tied)} of {len(utterances)} recordings, which are left out of training and"
        f" testing: {names}"
    )
