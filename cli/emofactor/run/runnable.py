"""What the runner needs to know of a job."""

from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from emofactor.util.cache import Cache
from emofactor.util.workers import Workers


class Cost(NamedTuple):
    size: float = 1e5  # about how many bytes the output takes
    seconds: float = 0.0  # of audio that the job reads


class Runnable(Protocol):
    """A command that writes one archive. `stages.job.Job` is one."""

    @property
    def command(self) -> str: ...

    @property
    def output(self) -> Path: ...

    @property
    def batch(self) -> Hashable:
        """Equal for jobs that have work in common."""

    @property
    def load(self) -> Literal["arithmetic", "decoding", "network"]:
        """What most of its time goes to. That decides between threads and processes."""

    @property
    def divisible(self) -> bool:
        """Whether several workers can share this one job."""

    def line(self) -> str:
        """The command line that does it."""

    def check_inputs(self) -> None:
        """Raises a UserError if one is missing."""

    def check_output(self) -> None:
        """Raises a UserError if a file is in the way that the command must not replace."""

    def fingerprint(self, content: Callable[[Path], str]) -> str:
        """Of all that the output depends on. `content` gives the digest of an input archive."""

    def execute(self, key: str, workers: Workers, show: Callable[[float], object], cache: Cache) -> str:
        """Write the output under the fingerprint `key`, and return its checksum."""
