"""The options that decide which patterns there are, and their values."""

import dataclasses

from jaxmotif.core.features import RESCALINGS, Features, Limits
from jaxmotif.core.settings import SWITCH, Settings, one_of, setting, whole
from jaxmotif.data.alphabets import ALPHABETS
from jaxmotif.errors import InputError

_WILDCARD_BITS = 62  # A search marks a pattern's wildcards in one integer.


@dataclasses.dataclass(frozen=True, kw_only=True)
class PatternOptions(Settings):
    PREFIX, UNKNOWN = "--", "{} is no option"

    alphabet: str = setting("auto", one_of("auto", *ALPHABETS), "how text becomes tokens")
    strands: str = setting(
        "auto",
        one_of("auto", "both", "given"),
        "for DNA; auto reads both unless the signal lies on one",
    )
    min_support: int = setting(2, whole(1), "the fewest sequences that must hold a pattern", "m")
    min_length: int = setting(1, whole(1), "the shortest pattern", "l")
    max_length: int | None = setting(None, whole(1), "the longest pattern; default: no limit", "L")
    max_gap: int | None = setting(
        None, whole(0), "the most wildcards in a row; default: 0, or 3 for protein", "g"
    )
    max_wildcards: int | None = setting(None, whole(0), "the most wildcards in a pattern")
    wildcard_length: int | None = setting(
        None,
        whole(1),
        "the longest pattern with a wildcard; default: --max_length or 16, or 6 for protein",
    )
    positions: bool = setting(False, SWITCH, "also use patterns tied to a position")
    features: str = setting("presence", one_of("presence", "counts"), "the value of a pattern")
    rescale: str = setting(
        "none", one_of(*RESCALINGS), "scale by rarity, column norm or sequence length"
    )

    @property
    def limits(self) -> Limits:
        return Limits(*(getattr(self, name) for name in Limits._fields))

    @property
    def values(self) -> Features:
        return Features(self.strands == "both", self.features == "counts", self.rescale)

    @property
    def has_wildcards(self) -> bool:
        return self.limits.widest_gap > 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_length is not None and self.max_length < self.min_length:
            raise InputError("--max_length must be at least --min_length")
        if self.has_wildcards and self.limits.longest_gapped > _WILDCARD_BITS:
            raise InputError(f"set --wildcard_length to at most {_WILDCARD_BITS}")
        if self.strands == "both" and self.alphabet not in ("auto", "dna"):
            raise InputError(f"--strands=both needs DNA, and the alphabet is {self.alphabet}")
        if self.positions is True and self.strands == "both":
            raise InputError("--positions reads the given strand; drop --strands=both")
        if self.features == "counts" and self.rescale == "l2":
            raise InputError("--rescale=l2 needs --features=presence; counts take idf or length")
