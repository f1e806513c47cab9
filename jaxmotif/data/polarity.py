"""Which of two class names people mean as the positive one."""

import re

from jaxmotif.system.files import NUMBER

# fmt: off
_NEGATIONS = {"no", "non", "not", "without", "neg", "negative", "minus"}
_PREFIXES = ("non", "not", "no", "un", "in", "im", "dis")
_POSITIVE = {
    "+", "pos", "positive", "plus", "true", "t", "yes", "y", "binder", "binding", "bound", "active",
    "case", "hit", "peak", "target", "signal", "foreground", "fg", "present", "enriched", "high",
    "strong", "up", "treated", "treatment", "disease", "diseased", "tumor", "tumour", "cancer",
    "pathogenic", "toxic", "resistant", "mutant", "malware", "malicious", "spam", "good",
}
_NEGATIVE = {
    "-", "false", "f", "n", "control", "ctrl", "ctl", "background", "bg", "decoy", "shuffle",
    "shuffled", "random", "mock", "input", "none", "other", "rest", "absent", "low", "weak", "down",
    "normal", "healthy", "benign", "wt", "wildtype", "clean", "ham", "bad",
}
# fmt: on
_WHOLE_WORDS = {word for word in _POSITIVE | _NEGATIVE if len(word) > 2}


def positive(first: str, second: str) -> int | None:
    """0 or 1, or None if the names don't tell."""
    if NUMBER.fullmatch(first) and NUMBER.fullmatch(second):
        return int(float(second) >= float(first))
    names = first.removeprefix("__label__"), second.removeprefix("__label__")
    if names != (first, second):
        return positive(*names)
    if lead := _negates(first, second) - _negates(second, first):
        stem = second if lead > 0 else first
        return int((lead > 0) == (sign(stem) >= 0))  # "not normal" is positive.
    # Words that both names hold tell nothing, as in "high binder" and "low binder".
    words = [_words(name) for name in names]
    lead = sign(second) - sign(first)
    lead = lead or _sign_of(words[1] - words[0]) - _sign_of(words[0] - words[1])
    return int(lead > 0) if lead else None


def sign(name: str) -> int:
    """1 for a name such as `binder`, −1 for `control`, −2 for `non-binder`, and 0 for most."""
    return _sign_of(_words(name))


def _words(name: str) -> set[str]:
    """In lower case and singular. A sign at the end is a word, as in CD4+."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    words = re.findall(r"[^\W\d_]+|[+-]$", spaced)
    return {w.removesuffix("s") if w[:-1].endswith(tuple(_WHOLE_WORDS)) else w for w in words}


def _sign_of(words: set[str]) -> int:
    negated = {word.removeprefix(prefix) for word in words for prefix in _PREFIXES} - words
    if words & _NEGATIONS or negated & _WHOLE_WORDS:
        return -2
    if words & {"pos", "positive"}:
        return 1
    return -1 if words & _NEGATIVE else int(bool(words & _POSITIVE))


def _negates(name: str, other: str) -> bool:
    bare, stem = (re.sub(r"[\W_]", "", text.lower()) for text in (name, other))
    return any(bare == prefix + stem for prefix in _PREFIXES)
