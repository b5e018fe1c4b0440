"""Steps that Ctrl-C must not separate. For the main thread."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class CtrlC:
    was_pressed: bool = False


@contextmanager
def noting_ctrl_c() -> Iterator[CtrlC]:
    """The first Ctrl-C is only noted. A second one takes effect at once, in case the block hangs."""
    ctrl_c = CtrlC()

    def note(number: int, frame: object) -> None:
        ctrl_c.was_pressed = True
        signal.signal(signal.SIGINT, usual)

    usual = signal.getsignal(signal.SIGINT)
    signal.signal(signal.SIGINT, note)
    try:
        yield ctrl_c
    finally:
        signal.signal(signal.SIGINT, usual)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """The first Ctrl-C takes effect after the block."""
    with noting_ctrl_c() as ctrl_c:
        yield
    if ctrl_c.was_pressed:
        signal.raise_signal(signal.SIGINT)
