import os
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture
def python():
    """Runs a program in a new interpreter, which must end well and quietly."""

    def run(program, **environment):
        done = subprocess.run(
            [sys.executable, "-W", "ignore", "-c", textwrap.dedent(program)],
            env={**os.environ, **environment},
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run
