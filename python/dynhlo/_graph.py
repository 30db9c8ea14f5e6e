"""A module's picture, for notebooks."""

import os
import shutil
import sysconfig
from pathlib import Path

from ._api import LIBRARY_PATH

# A graph that takes longer to lay out is too large to read.
_SECONDS = 10


def command_path() -> str | None:
    """The dynhlo command: beside a build's library, or wherever pip put it."""
    scripts = sysconfig.get_path("scripts")
    folders = [str(LIBRARY_PATH.parent), scripts, *os.get_exec_path()]
    return shutil.which("dynhlo", path=os.pathsep.join(folders))


def svg_of(proto: bytes) -> str | None:
    """None if there is no Graphviz, or it takes too long."""
    import signal
    import subprocess
    import tempfile

    command = command_path()
    if command is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        module, picture = Path(folder, "module.pb"), Path(folder, "graph.svg")
        module.write_bytes(proto)
        with subprocess.Popen(
            [command, "graph", module, "-o", picture],
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as process:
            try:
                return None if process.wait(_SECONDS) else picture.read_text(encoding="utf-8")
            except subprocess.TimeoutExpired:
                return None
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)  # Graphviz too.
