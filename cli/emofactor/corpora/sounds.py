"""Sounds that are not speech: any recordings, in a folder for each kind."""

from pathlib import Path

from emofactor.audio import AudioError
from emofactor.audio.decode import open_stream
from emofactor.data.files import audio_files
from emofactor.data.listing import Listing, with_ids
from emofactor.data.utterance import Utterance

SPAN_SECONDS = 5  # a longer recording, such as music, gives several utterances


def read(root: Path) -> Listing:
    listing = Listing()
    for path in audio_files(root):
        whole = Utterance(id="", path=str(path), speaker=path.parent.name)
        try:
            with open_stream(str(path)) as stream:
                spans = int(stream.seconds // SPAN_SECONDS)
        except AudioError as error:
            listing.problems.append(f"{path}: {error}")
            continue
        starts = range(0, spans * SPAN_SECONDS, SPAN_SECONDS)
        parts = [whole._replace(start=start, end=start + SPAN_SECONDS) for start in starts]
        listing.utterances += parts if spans > 1 else [whole]
    listing.utterances = with_ids(listing.utterances)
    return listing
