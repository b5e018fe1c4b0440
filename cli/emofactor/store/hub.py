"""A pretrained network's files: from the weights folder, from Hugging Face's cache, or from the hub."""

import json
import shlex
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from emofactor.store import hub_errors
from emofactor.store.atomic import replacing
from emofactor.util.errors import UserError
from emofactor.util.resources import weights_folder

DOWNLOADS = "downloads"  # in the weights folder
PIECES = ".pieces"

ReadRange = Callable[[int, int], bytes]  # from a start and a size


class DownloadError(UserError):
    """What has arrived is kept."""


class NotOnHubError(DownloadError):
    """The server lacks the file."""


def read_range(path: Path, start: int, size: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(size)


@dataclass(frozen=True)
class Repository:
    title: str  # for messages
    name: str
    revision: str
    needed: tuple[str, ...]  # the files that a user would have to bring by hand

    @property
    def folder(self) -> Path:
        """For files that are downloaded whole, by us or by hand."""
        return weights_folder() / DOWNLOADS / f"{Path(self.name).name}-{self.revision[:12]}"

    def at_hand(self, file: str) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        if (self.folder / file).is_file():
            return self.folder / file
        with self._explained(file):
            cached = try_to_load_from_cache(self.name, file, revision=self.revision)
        return Path(cached) if isinstance(cached, str) else None

    def commit(self, file: str) -> str:
        """The commit that the revision names now, or, without a network, named last."""
        from huggingface_hub import hf_hub_download

        with self._explained(file, remedy=self._as_local_model):
            return Path(hf_hub_download(self.name, file, revision=self.revision)).parent.name

    def has(self, file: str) -> bool:
        """Whether the server has it."""
        from emofactor.store.transfer import ask_for_headers

        try:
            with self._explained(file):
                ask_for_headers(self._url(file))
        except NotOnHubError:
            return False
        return True

    def path(self, file: str) -> Path:
        """Of a whole file, which is downloaded if it is not at hand, and kept."""
        if found := self.at_hand(file):
            return found
        with self._pieces(file) as pieces:
            if not (self.folder / file).is_file():  # another process may have been quicker
                arrived = self._whole(file, pieces)
                if file.endswith(".json") and not _is_json(arrived):
                    raise UserError(f"the files of {self.name} arrived damaged. {self.damage_advice(file)}")
                arrived.replace(self.folder / file)
        return self.folder / file

    def content(self, file: str) -> bytes:
        """Of a whole file, which is not kept."""
        if found := self.at_hand(file):
            return found.read_bytes()
        with self._pieces(file) as pieces:
            return self._whole(file, pieces).read_bytes()

    def gathered(self, files: list[str]) -> Path:
        """One folder that holds all of these."""
        paths = [self.path(file) for file in files]
        if len({path.parent for path in paths}) == 1:
            return paths[0].parent
        for path in paths:
            if path.parent != self.folder:
                with path.open("rb") as source, replacing(self.folder / path.name) as copy:
                    shutil.copyfileobj(source, copy)
        return self.folder

    @contextmanager
    def ranges(self, file: str) -> Iterator[ReadRange]:
        """Yields a function that reads a part of the file. Only what is read is downloaded, if the server allows."""
        from emofactor.store.transfer import Transfer

        if found := self.at_hand(file):
            yield partial(read_range, found)
            return
        with self._pieces(file) as pieces:
            transfer = Transfer(self._url(file), pieces)

            def read(start: int, size: int) -> bytes:
                with self._explained(file):
                    return transfer.read(start, size)

            yield read

    def damage_advice(self, file: str) -> str:
        if found := self.at_hand(file):
            return f"Remove {found}, and try again"
        return f"They came from {hub_errors.route()}, and were not kept. Try again.\n{self._by_hand(file)}"

    def _whole(self, file: str, pieces: Path) -> Path:
        from emofactor.store.transfer import Transfer

        with self._explained(file):
            return Transfer(self._url(file), pieces).whole()

    def _url(self, file: str) -> str:
        from huggingface_hub import hf_hub_url

        return hf_hub_url(self.name, file, revision=self.revision)

    @contextmanager
    def _pieces(self, file: str) -> Iterator[Path]:
        """A folder for what arrives of a file, for one process at a time. It outlasts only an unfinished download."""
        from filelock import FileLock

        pieces = self.folder / PIECES / Path(file).name
        try:
            pieces.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(
                f"cannot write to {self.folder}: {error.strerror};"
                " EMOFACTOR_WEIGHTS names another folder for the pretrained networks"
            ) from error
        with FileLock(f"{pieces}.lock"):
            try:
                yield pieces
            except (DownloadError, OSError):
                raise
            except Exception:  # what has arrived is damaged
                shutil.rmtree(pieces, ignore_errors=True)
                raise
            shutil.rmtree(pieces, ignore_errors=True)

    @contextmanager
    def _explained(self, file: str, remedy: Callable[[str], str] | None = None) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the hub's client raises those of whichever HTTP library it uses
            lines = [f"{self.title} cannot be fetched from {hub_errors.route()}: {hub_errors.cause(error)}"]
            if kept := sum(path.stat().st_size for path in self.folder.glob(f"{PIECES}/*/*")):
                lines.append(f"What has arrived is kept ({kept / 1e6:,.1f} MB), and the same command goes on from it.")
            lines.append((remedy or self._by_hand)(file))
            kind = NotOnHubError if hub_errors.status_of(error) == 404 else DownloadError
            raise kind("\n".join(lines)) from error

    def _by_hand(self, file: str) -> str:
        return (
            "HF_ENDPOINT names another server. Or run the hub's own command, here or on another machine,"
            f" and put its folder at that path here:\n{self._commands(file, self.folder.absolute())}\n"
            "Or run 'emofactor fetch FOLDER' on another machine, copy FOLDER here, and set EMOFACTOR_WEIGHTS to it."
        )

    def _as_local_model(self, file: str) -> str:
        return (
            "HF_ENDPOINT names another server. Or run the hub's own command, here or on another machine,"
            f" and give its folder as `model`:\n{self._commands(file, Path(Path(self.name).name))}"
        )

    def _commands(self, file: str, folder: Path) -> str:
        """One for each file: for several at once, `hf` needs the hub's API, which a mirror may lack."""
        options = ["--revision", self.revision, "--local-dir", str(folder)]
        files = dict.fromkeys([*self.needed, file])
        return "\n".join("  " + shlex.join(["hf", "download", self.name, name, *options]) for name in files)


def _is_json(path: Path) -> bool:
    try:
        json.loads(path.read_bytes())
    except ValueError:
        return False
    return True
