"""Long strings that mark a class of files, and how many files any choice of them would match."""

from collections.abc import Container
from typing import NamedTuple

USED = 20  # strings in a rule. The others stand by for those that clean files rule out.

Tally = list[list[int]]  # pairs: the strings that a file holds, as bits; and how many files do


class Strings(NamedTuple):
    """Of one class, from one fit. No training file of another class holds any."""

    strings: list[str]  # in hex, the best first
    training: Tally  # of the class's files
    held_out: Tally  # likewise
    others: Tally  # of the other classes' held-out files

    def rule(self, banned: Container[str]) -> "Rule":
        """It asks for two thirds of the strings that the poorest training file holds."""
        numbers = [n for n, string in enumerate(self.strings) if string not in banned][:USED]
        bits = sum(1 << number for number in numbers)
        counts = [(held & bits).bit_count() for held, _ in self.training]
        needed = (2 * min(filter(None, counts), default=1) + 1) // 3
        return Rule([self.strings[number] for number in numbers], bits, needed)


class Rule(NamedTuple):
    strings: list[str]
    bits: int
    needed: int  # strings in a file

    def matches(self, tally: Tally) -> tuple[int, int]:
        """The files that match, and all of them."""
        matching = sum(n for held, n in tally if (held & self.bits).bit_count() >= self.needed)
        return matching, sum(n for _, n in tally)
