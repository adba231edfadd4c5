"""Prime factors, which give a generator's period without walking it."""

import itertools
import math

from comoment.errors import InputError

# With these witnesses the Miller-Rabin test is exact up to the limit, and far beyond.
_SMALL_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)
_LIMIT = 2**64


def prime_factors(number: int) -> set[int]:
    small = {prime for prime in _SMALL_PRIMES if number % prime == 0}
    for prime in small:
        while number % prime == 0:
            number //= prime
    if number > _LIMIT:
        raise InputError(
            f"the modulus has the factor {number}, which is too large to split into primes. "
            "Choose a modulus up to 2**64, or any power of two."
        )
    return small | _large_factors(number)


def _large_factors(number: int) -> set[int]:
    if number == 1:
        return set()
    if _is_prime(number):
        return {number}
    divisor = _divisor(number)
    return _large_factors(divisor) | _large_factors(number // divisor)


def _is_prime(number: int) -> bool:
    """Miller and Rabin's test, for a number with no small factor."""
    twos = ((number - 1) & (1 - number)).bit_length() - 1
    odd = number >> twos
    return all(
        pow(witness, odd, number) == 1
        or any(pow(witness, odd << shift, number) == number - 1 for shift in range(twos))
        for witness in _SMALL_PRIMES
    )


def _divisor(composite: int) -> int:
    """Pollard's rho: x ← x² + c repeats modulo a factor long before it does modulo the whole."""
    increments, divisor = itertools.count(1), composite
    while divisor == composite:
        slow, fast, divisor, c = 2, 2, 1, next(increments)
        while divisor == 1:
            slow = (slow * slow + c) % composite
            fast = ((fast * fast + c) ** 2 + c) % composite
            divisor = math.gcd(slow - fast, composite)
    return divisor
