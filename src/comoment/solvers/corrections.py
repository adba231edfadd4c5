"""How often an answer from squared products must be corrected by the rows, for ten digits."""

from collections.abc import Iterator

from comoment.shapes import EPSILON, Mask, Vector

WANTED_ERROR = 1e-10
# Beyond this condition number of the products, a correction gains under two digits.
MOST_CONDITION = 1e13


def corrections(conditions: Vector) -> Iterator[Mask]:
    """Which answers each round corrects. Every condition number is under `MOST_CONDITION`."""
    errors = EPSILON * conditions
    while (lacking := errors > WANTED_ERROR).any():
        yield lacking
        errors = errors * (8 * EPSILON * conditions)
