"""Running a recipe's script. The shell orders the steps, and this process does them, so it imports and plans once."""

import os
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path


def run_script(script: Path, do: Callable[[list[str]], object]) -> int:
    """The other end is `step` in utils/stage.sh. If this process fails or dies, the script stops too."""
    ours, theirs = socket.socketpair()
    with theirs:
        variables = {"EMOFACTOR_RUN_PID": str(os.getpid()), "EMOFACTOR_STEPS": str(theirs.fileno())}
        shell = subprocess.Popen(["bash", str(script)], env=os.environ | variables, pass_fds=[theirs.fileno()])
    with shell, ours, ours.makefile("rb") as requests:
        for line in requests:
            arguments = os.fsdecode(line).split("\0")[:-1]
            with redirect_stdout(sys.stdout if arguments[0] == "report" else sys.stderr):
                do(arguments)
            ours.sendall(b"\n")
    return shell.returncode
