"""The page on which suggested segments are heard and labelled. It holds their sound, and none of the guesses."""

import base64
from contextlib import closing
from pathlib import Path

from emofactor.audio.excerpt import as_mp3
from emofactor.data.utterance import Utterance
from emofactor.inference.suggesting import PLACE_COLUMNS, place_of
from emofactor.store.atomic import replacing
from emofactor.util import web
from emofactor.util.fingerprint import fingerprint
from emofactor.util.workers import Workers

TEMPLATE = Path(__file__).parent / "web" / "suggestions.html"


def write(path: Path, segments: list[Utterance], emotions: list[str], nj: int) -> None:
    with closing(Workers(nj)) as workers:
        shown = list(workers.map(_shown, segments))
    data = {"emotions": emotions, "columns": PLACE_COLUMNS, "segments": shown}
    with replacing(path, private=True) as file:
        file.write(web.render(TEMPLATE, data=data).encode())


def _shown(segment: Utterance) -> dict[str, object]:
    assert segment.end
    sound = as_mp3(segment.path, segment.channel, segment.start, segment.end)
    return {
        "id": fingerprint(segment.digest, segment.channel, segment.start, segment.end),
        "cells": place_of(segment),
        "sound": f"data:audio/mpeg;base64,{base64.b64encode(sound).decode()}",
    }
