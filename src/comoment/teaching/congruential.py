"""The linear congruential generator x ← (a·x + c) mod m, in exact integers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from comoment.shapes import Vector
from comoment.sources.arguments import count
from comoment.teaching.primes import prime_factors


@dataclass(frozen=True)
class LCG:
    """A generator and its seed. It keeps no position, so every call starts from the seed."""

    a: int
    c: int
    m: int
    seed: int = 1

    def __post_init__(self) -> None:
        # Python's integers replace NumPy's, whose products would wrap round.
        for name, least in {"a": 0, "c": 0, "m": 1, "seed": 0}.items():
            object.__setattr__(self, name, count(name, getattr(self, name), least))

    def __iter__(self) -> Iterator[int]:
        value = self.seed
        while True:
            value = (self.a * value + self.c) % self.m
            yield value

    def integers(self, length: int) -> list[int]:
        """x₁ to x_length, where x₀ is the seed."""
        return list(islice(self, count("length", length, 0)))

    def uniform(self, length: int) -> Vector:
        """The same numbers divided by m, in [0, 1)."""
        shares = [value / self.m for value in self.integers(length)]
        return np.minimum(shares, math.nextafter(1.0, 0.0))  # (m − 1)/m can round up to 1.

    def at(self, index: int) -> int:
        """x_index, by repeated squaring of the map."""
        a, c, value, index = self.a, self.c, self.seed % self.m, count("index", index, 0)
        while index:
            if index & 1:
                value = (a * value + c) % self.m
            a, c, index = a * a % self.m, (a * c + c) % self.m, index >> 1
        return value

    @property
    def period(self) -> int:
        """The length of the cycle that the sequence falls into."""
        # The period divides m·∏(p − 1) over the primes p of m: remove every needless factor.
        primes = prime_factors(self.m)
        period = self.m * math.prod(prime - 1 for prime in primes)
        settled = self.m.bit_length()
        on_cycle = self.at(settled)
        for factor in primes.union(*(prime_factors(prime - 1) for prime in primes)):
            while period % factor == 0 and self.at(settled + period // factor) == on_cycle:
                period //= factor
        return period

    @property
    def tail(self) -> int:
        """How many values, the seed included, come before the cycle and never return."""
        period = self.period
        return next(i for i in range(self.m.bit_length() + 1) if self.at(i) == self.at(i + period))

    @property
    def full_period_conditions(self) -> dict[str, bool]:
        """Hull and Dobell's conditions. The period is m exactly when all three hold."""
        return {
            "c and m share no factor": math.gcd(self.c, self.m) == 1,
            "every prime factor of m divides a − 1": all(
                (self.a - 1) % prime == 0 for prime in prime_factors(self.m)
            ),
            "if 4 divides m, it divides a − 1": self.m % 4 != 0 or (self.a - 1) % 4 == 0,
        }


RANDU = LCG(a=65539, c=0, m=2**31)
MINSTD = LCG(a=16807, c=0, m=2**31 - 1)
