"""Flooding a relief from markers, a pixel a round."""

import numpy as np

from ...core.arrays import Array
from ...core.threads import kernel


@kernel
def flood(labels: Array, heights: Array, dry: Array, stops: Array, around: Array) -> None:
    """`reference.flood`. Only pixels beside water are looked at again."""
    state = np.zeros(len(labels), np.uint8)  # 1 once a pixel may be flooded; 2 while it is queued
    queue, taking = np.empty(len(dry), np.int64), np.empty(len(dry), labels.dtype)
    first = last = opened = 0
    for stop in stops:
        for at in dry[opened:stop]:
            state[at] = 1
            for step in around:
                if labels[at + step] and state[at] == 1:
                    queue[last], state[at] = at, 2
                    last += 1
        opened, end = stop, last
        for k in range(first, end):
            highest = -1
            for step in around:
                if labels[queue[k] + step] and heights[queue[k] + step] > highest:
                    highest, taking[k] = heights[queue[k] + step], labels[queue[k] + step]
        for k in range(first, end):
            labels[queue[k]] = taking[k]
            for step in around:
                if state[queue[k] + step] == 1:
                    queue[last], state[queue[k] + step] = queue[k] + step, 2
                    last += 1
        first = end
