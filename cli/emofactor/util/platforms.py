"""Where emofactor runs."""

import platform

from emofactor.util.errors import UserError


def refuse_windows() -> None:
    """Call it before importing the rest of the package, which needs POSIX's locks and signals."""
    if platform.system() == "Windows":
        raise UserError("emofactor does not run on Windows itself; install it in WSL 2, or on Linux or macOS")
