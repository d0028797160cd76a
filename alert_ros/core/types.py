"""The array type of the annotations, and the unit of time."""

from typing import Any

from numpy.typing import NDArray

#: Shapes and element types are in the docstrings.
Array = NDArray[Any]
#: Times are whole nanoseconds, as in ROS.
SECOND = 1_000_000_000
