"""A module's picture, for notebooks."""

from ._api import lib
from ._errors import LimitError
from ._inspect import Owner
from ._native import options, text_from

# A graph that is larger, or takes longer to lay out, is too large to read.
_MOST_OPS, _SECONDS = 2000, 10


def svg_of(module: Owner) -> str | None:
    """None if there is no Graphviz, or the graph is too large."""
    import subprocess

    try:
        dot = text_from(lib.module_draw, module, options("draw_options", most_ops=_MOST_OPS))
        done = subprocess.run(
            ["dot", "-Tsvg"],
            input=dot,
            capture_output=True,
            encoding="utf-8",
            timeout=_SECONDS,
            check=True,
        )
    except (LimitError, OSError, subprocess.SubprocessError):
        return None
    return done.stdout
