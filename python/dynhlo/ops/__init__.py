"""The builder's functions, under the C API's names without `hlo_`.

A negative dimension counts from the last. A type is numpy's or a name such as "f32". A shape is
text such as "f32[<=8,3]", a Shape, an example array, or a tuple of those.
"""

from ._algebra import *
from ._control import *
from ._dynamic import *
from ._effects import *
from ._elementwise import *
from ._list import *
from ._movement import *
from ._reduction import *
