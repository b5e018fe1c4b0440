"""Bringing a file, or ranges of it, from a model hub. What has arrived is kept, and a later try goes on from there.

The hub's client gives the connection, with its proxies and certificates, and the token. Its own downloads start again
after a failure, need the hub's API to list files, and take it on trust that a server sends the range asked for.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tqdm import tqdm

from emofactor.store.hub_errors import BadAnswer, may_pass

PAUSES = (0.5, 2.0)  # seconds, after each try in a row that brought nothing new
WHOLE_FILE = 200
RANGE = 206
PAST_THE_END = 416
LARGE_BYTES = 10**7  # a whole file of this size is announced


class Transfer:
    """Of one file. `folder` keeps the pieces: one for each range, and one that starts at the file's first byte."""

    def __init__(self, url: str, folder: Path) -> None:
        self.url = url
        self.folder = folder
        self._front = folder / "front"
        self._has_all = False  # whether the front is the whole file
        folder.mkdir(parents=True, exist_ok=True)

    def whole(self) -> Path:
        self._front.touch()
        self._bring(self._front, start=0, size=None)
        return self._front

    def read(self, start: int, size: int) -> bytes:
        """Fewer bytes if the file ends before them."""
        piece = self.folder / f"{start}+{size}"
        if not self._front_reaches(start + size):
            self._bring(piece, start, size)
        if not self._front_reaches(start + size):
            return piece.read_bytes()[:size] if piece.exists() else b""
        with self._front.open("rb") as file:
            file.seek(start)
            return file.read(size)

    def _front_reaches(self, end: int) -> bool:
        return self._has_all or _length(self._front) >= end

    def _bring(self, piece: Path, start: int, size: int | None) -> None:
        """Ask until the piece is complete, or tries stop bringing anything."""
        pauses = iter(PAUSES)
        while size is None or _length(piece) < size:
            before = _length(piece), _length(self._front)
            try:
                if self._request(piece, start, size):
                    return
                failure: Exception = BadAnswer("the server sends nothing of the file")
            except Exception as error:  # the hub's client raises those of whichever HTTP library it uses
                if not may_pass(error):
                    raise
                failure = error
            if (_length(piece), _length(self._front)) != before:
                pauses = iter(PAUSES)
            elif (pause := next(pauses, None)) is not None:
                time.sleep(pause)
            else:
                raise failure

    def _request(self, piece: Path, start: int, size: int | None) -> bool:
        """Ask once for the rest of a piece. Returns whether the file's end was reached."""
        first = start + _length(piece)
        last = "" if size is None else start + size - 1
        with _answer(self.url, f"bytes={first}-{last}") as answer:
            if answer.status_code == PAST_THE_END:
                return True
            if answer.status_code == WHOLE_FILE:  # the server ignores Range
                self._save(answer, self._front, offset=0)
                self._has_all = True
                return True
            sent, _, file_size = answer.headers.get("Content-Range", "").partition("/")
            if not sent.startswith(f"bytes {first}-"):
                raise BadAnswer("the server sent another part of the file than was asked for")
            self._save(answer, piece, offset=first - start)
            return file_size == str(start + _length(piece))

    def _save(self, answer: Any, piece: Path, offset: int) -> None:
        size = int(answer.headers.get("Content-Length", 0))
        is_announced = piece == self._front and size >= LARGE_BYTES
        if is_announced:
            name = self.url.rpartition("/")[2]
            print(f"Fetching the whole of {name}: {size / 1e6:,.0f} MB to go", file=sys.stderr, flush=True)
        with (
            open(os.open(piece, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file,  # an earlier, longer try is not cut
            tqdm(disable=None if is_announced else True, total=size, unit="B", unit_scale=True, leave=False) as bar,
        ):
            file.seek(offset)
            for chunk in answer.iter_bytes():
                file.write(chunk)
                bar.update(len(chunk))
            file.truncate()


def ask_for_headers(url: str) -> None:
    """Raises if the server would not send the file."""
    with _answer(url, "bytes=0-0"):
        pass


@contextmanager
def _answer(url: str, wanted_range: str) -> Iterator[Any]:
    """The server's response, with its body still to be read."""
    from huggingface_hub import constants, get_session
    from huggingface_hub.utils import build_hf_headers

    headers = build_hf_headers() | {"Range": wanted_range, "Accept-Encoding": "identity"}
    timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
    with get_session().stream("GET", url, headers=headers, timeout=timeout, follow_redirects=True) as answer:
        if answer.status_code not in (WHOLE_FILE, RANGE, PAST_THE_END):
            raise BadAnswer(status=answer.status_code)
        if answer.is_success and answer.headers.get("Content-Type", "").startswith("text/html"):
            raise BadAnswer("a web page came in place of the file; a portal or a proxy may want you to sign in")
        yield answer


def _length(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
