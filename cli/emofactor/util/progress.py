"""A progress bar on standard error."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

FORMAT = "{desc:<22} {bar:30} {percentage:3.0f}% {elapsed_s:.1f} s"
tqdm.monitor_interval = 0  # start no monitor thread: a process with threads cannot fork safely


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[float], object]]:
    """Yields a function that sets how much is done. A file or a pipe gets only the bar's last state."""
    screen = sys.stderr if sys.stderr.isatty() else io.StringIO()
    with tqdm(desc=title, total=total, bar_format=FORMAT, ascii=" ━", miniters=0, file=screen) as bar:
        yield lambda done: bar.update(done - bar.n)
        if screen is not sys.stderr:
            print(bar, file=sys.stderr)
