import signal

import pytest

from emofactor.util.interrupts import uninterrupted


@pytest.mark.parametrize(("presses", "finishes"), [(1, True), (2, False)])
def test_the_first_ctrl_c_waits_for_the_block_and_the_second_does_not(presses, finishes):
    finished = False
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), uninterrupted():
            for _ in range(presses):
                signal.raise_signal(signal.SIGINT)
            finished = True
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert finished == finishes
