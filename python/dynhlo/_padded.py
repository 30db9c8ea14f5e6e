"""Arrays with run-time sizes, as JAX holds them. JAX is imported only when one is made."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ._errors import InvalidError
from ._literal import is_traced


@dataclass(frozen=True, eq=False)
class Padded:
    """An array at its bounds, and its actual sizes. It is a pytree of the two."""

    data: Any
    """The elements. Those past the sizes are ignored in arguments, and zero in results."""
    sizes: Any
    """An s32 vector with the size of every dimension. Under `jax.vmap` both gain the axis."""

    def __post_init__(self) -> None:
        _register()

    def __reduce__(self) -> tuple[Any, ...]:
        return Padded, (self.data, self.sizes)

    def trim(self) -> Any:
        """The actual array, or a list of them for a batch. It cannot be had inside `jax.jit`."""
        if is_traced(self.sizes):
            raise InvalidError("trim() needs the sizes themselves; call it outside jit and vmap")
        sizes = np.asarray(self.sizes)
        if sizes.ndim > 1:
            return [Padded(self.data[i], own).trim() for i, own in enumerate(sizes)]
        require_fit(sizes, np.shape(self.data))
        return self.data[tuple(map(slice, sizes.tolist()))]


def require_fit(sizes: Any, bounds: tuple[int, ...]) -> None:
    """Of sizes that are traced, only the number can be checked."""
    fits = np.shape(sizes) == (len(bounds),)
    if not fits or not (is_traced(sizes) or np.all((sizes >= 0) & (sizes <= np.array(bounds)))):
        raise InvalidError(f"the sizes {sizes} do not fit padded data of shape {bounds}")


@cache
def _register() -> None:
    import jax

    jax.tree_util.register_dataclass(Padded, data_fields=["data", "sizes"], meta_fields=[])
