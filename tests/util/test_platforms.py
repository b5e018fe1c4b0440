"""On a mock of Windows, which has its name and lacks fcntl."""

import subprocess
import sys
import tomllib

import pytest

from helpers import ROOT

WINDOWS = "import platform, sys; platform.system = lambda: 'Windows'; sys.modules['fcntl'] = None\n"
SENTENCE = "emofactor does not run on Windows itself; install it in WSL 2, or on Linux or macOS"


def on_windows(program):
    return subprocess.run([sys.executable, "-c", WINDOWS + program], capture_output=True, text=True)


def test_the_command_says_one_sentence():
    entry = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]["emofactor"]
    module, function = entry.split(":")
    done = on_windows(f"from {module} import {function}; {function}()")
    assert (done.returncode, done.stderr) == (1, f"error: {SENTENCE}\n")


@pytest.mark.parametrize("use", ["load_model('general')", "Model"])
def test_the_library_raises_it(use):
    assert on_windows(f"import emofactor; emofactor.{use}").stderr.endswith(f"UserError: {SENTENCE}\n")
