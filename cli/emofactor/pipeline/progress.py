"""A progress bar on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

STEPS = 1000


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[float], None]]:
    """Yields a function that sets how much is done. A file or a pipe gets only the bar's last state."""
    started = time.monotonic()
    with click.progressbar(
        range(STEPS),
        label=f"{title:<22}",
        bar_template="%(label)s %(bar)s %(info)s",
        fill_char="━",
        empty_char=" ",
        width=30,
        item_show_func=lambda _: f"{time.monotonic() - started:.1f} s",
        file=sys.stderr,
        hidden=not sys.stderr.isatty(),
    ) as bar:
        yield lambda done: bar.update(int(STEPS * done / total) - bar.pos)
    if bar.hidden:
        click.echo(bar.format_progress_line(), err=True)
