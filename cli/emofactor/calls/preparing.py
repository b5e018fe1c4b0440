"""Stage 0: from the table, or the folder, to the list of calls that the other stages read."""

from collections.abc import Callable
from pathlib import Path

from emofactor.calls import marks, repeats, store
from emofactor.calls.file_names import NamePattern, names_in
from emofactor.calls.listing import Call, calls_of_files, read_calls
from emofactor.calls.options import Options
from emofactor.calls.owners import Owners
from emofactor.calls.recordings import Recordings
from emofactor.calls.store import Listed
from emofactor.store.workdir import WorkDir
from emofactor.util.errors import UserError


def prepare(work: WorkDir, options: Options, tell: Callable[[str], object]) -> list[Call]:
    corpus = Path(options.corpus)
    is_folder = corpus.is_dir()
    recordings = Recordings(work)
    if is_folder:
        pattern = NamePattern(options.pattern)
        names = names_in(corpus, work.root / store.EXCERPTS)
        headings, calls = calls_of_files(corpus, names, pattern, _deleted(work, set(names)))
    else:
        headings, calls = read_calls(corpus, tell, options.columns | ({"channel": ""} if options.channel else {}))
    for call in calls:
        call.channel = options.channel or call.channel
    new_marks = marks.read_new(work, options.marks, tell)
    if not all(seen.dates for seen in recordings.seen.values()):  # an earlier release saw them
        recordings.note(_earlier(work).calls)

    owners = Owners(work, calls, asked=(mark.speaker for mark in new_marks))
    recordings.identify([call for call in calls if not call.error and not call.unrecorded], owners)
    if is_folder:
        calls = _without_renamed(calls, set(names))
        owners = Owners(work, calls, asked=(mark.speaker for mark in new_marks))
    _settle(work, Listed(headings, calls, is_folder), recordings, owners, new_marks, tell)
    return calls


def refreshed(work: WorkDir, tell: Callable[[str], object]) -> list[Call]:
    """The list of calls, with a new digest for each recording that was replaced since stage 0."""
    listed = store.load_calls(work)
    recordings = Recordings(work)
    replaced = [call for call in listed.calls if call.digest and recordings.is_replaced(call.path, call.digest)]
    if replaced:
        owners = Owners(work, listed.calls)
        recordings.identify(replaced, owners)
        _settle(work, listed, recordings, owners, [], tell)
    return listed.calls


def _settle(
    work: WorkDir,
    listed: Listed,
    recordings: Recordings,
    owners: Owners,
    new_marks: list[marks.Mark],
    tell: Callable[[str], object],
) -> None:
    repeats.settle(listed.calls)
    owners.save(work)  # first, so that whatever is stored can be forgotten
    recordings.save(work)
    marks.attach(work, listed.calls, owners, new_marks, tell)
    store.save_calls(work, listed)


def _earlier(work: WorkDir) -> Listed:
    try:
        return store.load_calls(work)
    except UserError:  # this stage makes it again
        return Listed([], [])


def _deleted(work: WorkDir, names: set[str]) -> list[dict[str, str]]:
    """A folder has no row for a deleted recording, so the last run's row stays."""
    earlier = _earlier(work)
    gone = [call for call in earlier.calls if earlier.is_folder and call.digest and call.written not in names]
    return [dict(zip(earlier.headings, call.cells, strict=True)) | {"date": call.date} for call in gone]


def _without_renamed(calls: list[Call], names: set[str]) -> list[Call]:
    """A recording that is in the folder under a new name was not deleted. The new name may give another client."""
    present = {(call.digest, call.channel) for call in calls if call.written in names}
    kept = [call for call in calls if call.written in names or (call.digest, call.channel) not in present]
    for row, call in enumerate(kept, 2):
        call.row = row
    return kept
