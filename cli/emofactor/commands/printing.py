"""Results on standard output: all of them, or an error."""

import sys

from emofactor.util.errors import UserError

INTERRUPTED = 130  # the exit status after Ctrl-C


def print_result(text: str) -> None:
    """As UTF-8, with no line end added. Unbuffered, Python's own streams lose what a short write leaves over."""
    if sys.stdout is None:
        raise UserError("cannot write the results: standard output is closed")
    rest = memoryview(text.encode(errors="backslashreplace"))
    try:
        sys.stdout.flush()
        stream = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)  # a buffer would fail once more at the exit
        while rest:
            rest = rest[stream.write(rest) or 0 :]
    except BrokenPipeError:
        raise  # the reader, such as `head`, has had enough; click ends quietly
    except OSError as error:
        raise UserError(f"cannot write the results to standard output: {error.strerror}") from error
