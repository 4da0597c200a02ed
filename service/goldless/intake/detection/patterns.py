"""Parses text that denotes a pattern of results: "+/-", "110", "PCR+ ELISA-" or "TP"."""

import re

from goldless.intake.normalization import normalize_key, normalize_whitespace, remove_diacritics
from goldless.intake.vocabulary import is_result

Pattern = tuple[tuple[str, str], ...]
"""(test name, result) pairs. The name is empty if the text gives none."""

_MAX_PATTERN_LENGTH = 200
_CONFUSION_CELL = re.compile(
    r"(?:n )?(?:(?P<true>[tvr]|(?:true|vrais?|verda\w+|ver[oi]|richtig) ?)|f|(?:fa(?:ls\w+|ux)) ?)"
    r"(?:(?P<positive>p|pos\w*|\+(?:ve)?)|n|neg\w*|-(?:ve)?)"
)
_COMPACT_SIGNS = re.compile(r"[+-]{2,}")
_COMPACT_DIGITS = re.compile(r"[nxyNXY]?_?([01]{2,})")
_SIGNED_NAMES = re.compile(r"(?:\w+[+-]){2,}")
_SIGN_SUFFIX = re.compile(r"(.*[^\s+-])(\(?[+-](?:ve)?\)?)")
_DASHES = str.maketrans(dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-"))


def parse_pattern(text: str) -> Pattern:
    """Return an empty pattern if `text` denotes none."""
    text = normalize_whitespace(text).translate(_DASHES).removeprefix("'")
    if len(text) > _MAX_PATTERN_LENGTH:
        return ()
    if match := _CONFUSION_CELL.fullmatch(
        re.sub(r"[_ ]+|(?<=\w)-(?=\w\w\w)", " ", remove_diacritics(normalize_key(text)))
    ):
        is_positive = bool(match["positive"])
        has_disease = is_positive == bool(match["true"])
        return ("index", "01"[is_positive]), ("reference", "01"[has_disease])
    if _COMPACT_SIGNS.fullmatch(text):
        return tuple(("", sign) for sign in text)
    if match := _COMPACT_DIGITS.fullmatch(text):
        return tuple(("", digit) for digit in match[1])
    if is_result(text) and "/" not in text:
        return (("", text),)
    if _SIGNED_NAMES.fullmatch(text):
        return tuple(re.findall(r"(\w+)([+-])", text))
    parts = [_parse_part(part) for part in re.split(r"[/,;&]| and ", text)]
    return tuple(pair for part in parts for pair in part) if all(parts) else ()


def _parse_part(text: str) -> Pattern:
    """Parse a sequence of results, each after an optional test name."""
    if (name_and_value := text.partition("="))[1]:
        name, _, value = map(str.strip, name_and_value)
        return ((name, value),) if is_result(value) else ()
    words = re.sub(r"[_:]|\((?=\w\w)|(?<=\w\w)\)", " ", text).split()
    pairs: list[tuple[str, str]] = []
    name_words: list[str] = []
    while words:
        word = words.pop(0)
        if words and is_result(f"{word} {words[0]}"):
            value = f"{word} {words.pop(0)}"
        elif (
            is_result(word) and (not word.isalnum() or len(word) > 2 or (word.isdecimal() and not name_words))
        ) or word == "NA":
            value = word
        elif match := _SIGN_SUFFIX.fullmatch(word):
            name_words.append(match[1].removesuffix("("))
            value = match[2].strip("()")
        else:
            name_words.append(word)
            continue
        pairs.append((" ".join(name_words), value))
        name_words = []
    if name_words and len(pairs) == 1 and not pairs[0][0] and not pairs[0][1].isdecimal():
        return ((" ".join(name_words), pairs[0][1]),)  # As in "positive PCR".
    return () if name_words else tuple(pairs)


def get_test_names(pattern: Pattern) -> tuple[str, ...]:
    return tuple(normalize_key(name) for name, _ in pattern)
