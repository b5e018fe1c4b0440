"""Files of pretrained networks in the weights folder, checked against their digests before each use."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path

from xxhash import xxh3_128

from emofactor.store.atomic import write_bytes
from emofactor.util.errors import UserError

RECORD_SUFFIX = ".xxh3"  # beside each network's file: its digest when it was made
DAMAGE_ZEROS = 1 << 16  # no sound network has so many zero bytes in a row

log = logging.getLogger(__name__)


def weights_digest(content: bytes) -> str:
    return xxh3_128(content).hexdigest()


def checked_weights(path: Path, make: Callable[[], bytes], known_digest: str = "") -> Path:
    """`path`, once it holds a sound file. One that is missing or damaged is made again, by `make`.

    A sound file needs neither the network nor a folder that can be written to. Of all threads and processes that ask
    at once, one makes it.
    """
    if _is_sound(path, known_digest):
        return path
    damaged = path.exists()
    try:
        _make_once(path, make, known_digest)
    except UserError as error:
        if damaged:
            raise UserError(f"{path} is damaged, and could not be replaced: {error}") from error
        raise
    return path


def _make_once(path: Path, make: Callable[[], bytes], known_digest: str) -> None:
    from filelock import FileLock

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if _is_sound(path, known_digest):
                return
            if path.exists():
                log.warning("%s is damaged; fetching it again", path)
            content = make()
            digest = weights_digest(content)
            if digest != known_digest:
                write_bytes(path.with_suffix(RECORD_SUFFIX), f"{digest}\n".encode())
            write_bytes(path, content)
    except OSError as error:
        raise UserError(
            f"cannot make {path}: {error}; EMOFACTOR_WEIGHTS names another folder for the pretrained networks"
        ) from error


def _is_sound(path: Path, known_digest: str) -> bool:
    """Whether the file has the known digest, or the one that was recorded when it was made."""
    if not path.is_file():
        return False
    record = path.with_suffix(RECORD_SUFFIX)
    try:
        if not known_digest and not record.exists():  # release 0.2.0 recorded no digest
            return bytes(DAMAGE_ZEROS) not in path.read_bytes()
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, xxh3_128).hexdigest()  # type: ignore[arg-type]
        return digest == known_digest or (record.exists() and record.read_bytes().strip() == digest.encode())
    except OSError as error:
        raise UserError(f"cannot read {path}: {error}") from error
