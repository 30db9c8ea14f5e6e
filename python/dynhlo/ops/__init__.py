"""The builder's functions, under the C API's names without `hlo_`.

A negative dimension counts from the last. A type is numpy's or a name such as "f32". A shape is
text such as "f32[<=8,3]", a Shape, an example array, or a tuple of those.
"""

from . import (
    _algebra,
    _control,
    _dynamic,
    _effects,
    _elementwise,
    _jax,
    _list,
    _movement,
    _reduction,
)
from ._algebra import *
from ._control import *
from ._dynamic import *
from ._effects import *
from ._elementwise import *
from ._jax import *
from ._list import *
from ._movement import *
from ._reduction import *

__all__ = []
__all__ += _algebra.__all__
__all__ += _control.__all__
__all__ += _dynamic.__all__
__all__ += _effects.__all__
__all__ += _elementwise.__all__
__all__ += _jax.__all__
__all__ += _list.__all__
__all__ += _movement.__all__
__all__ += _reduction.__all__
