"""Keeps the best of overlapping detections. One module serves any number of boxes.

The candidates shrink on each trip of the loop, and the work shrinks with them.
"""

from typing import Any

import numpy as np

import dynhlo
from dynhlo import Op, ops

MOST_BOXES = 10_000


def overlap(box: Any, boxes: Any) -> Any:
    """Intersection over union. A box is its low corner and then its high one."""
    sides = np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2])
    shared = np.prod(np.clip(sides, 0, None), axis=1)
    areas = np.prod(box[2:] - box[:2]) + np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)
    return shared / (areas - shared)


def suppress(boxes: Op, scores: Op, least_score: Op, most_overlap: Op) -> Any:
    """The positions of the boxes that are kept, best first."""
    order = np.argsort(-scores)
    candidates = order[scores[order] >= least_score]

    def keep_best(state: tuple[Op, Op]) -> tuple[Any, Op]:
        kept, left = state
        best, rest = left[0], left[1:]
        return np.append(kept, best), rest[overlap(boxes[best], boxes[rest]) <= most_overlap]

    positions = f"s64[<={MOST_BOXES}]"
    kept, _ = ops.while_loop(
        lambda state: state[1].shape[0] > 0,
        keep_best,
        (candidates[:0], candidates),
        bounds=(positions, positions),
    )
    return kept


module = dynhlo.trace(suppress, f"f32[<={MOST_BOXES},4]", f"f32[<={MOST_BOXES}]", "f32[]", "f32[]")

if __name__ == "__main__":
    print(repr(module))
    boxes = [[0, 0, 10, 10], [1, 1, 11, 11], [20, 20, 30, 30], [21, 20, 30, 31], [50, 0, 60, 9]]
    for least_score in 0.2, 0.0, 1.0:
        kept = module(boxes, [0.8, 0.9, 0.7, 0.6, 0.1], least_score, most_overlap=0.5)
        print(f"scores from {least_score}: boxes {kept}")
