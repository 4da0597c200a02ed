"""Text normalization, so that letter case, whitespace and typography do not distinguish two cells."""

import re
import unicodedata

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-") | dict.fromkeys("\u200b\ufeff\u00ad", "")
)
_INTEGER_WITH_DECIMALS = re.compile(r"(\d+)[.,](?:00?|0{4,})")  # Three zeros may be a thousands group.
_PLAIN_FRACTION = re.compile(r"-?[0-9]+\.[0-9]*[1-9]")
_SCIENTIFIC_NOTATION = re.compile(r" *\d(?:\.\d+)?[eE]\+0?0?[0-8] *")
_WORD_SEPARATOR = re.compile(r"(?<=[^\W\d_])[-_](?=[^\W\d_])|(?<=[^\W\d_])\.$")
# The escapes that stop a spreadsheet from converting + or 007 to a formula or a number.
_TEXT_ESCAPE = re.compile(r"^(?:'(.*)|=\"(.*)\")$")


def normalize_whitespace(text: str) -> str:
    """Return `text` on one line, with single spaces and no unprintable characters."""
    return " ".join((text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)).split())


def normalize_key(text: str) -> str:
    """Return the comparison key of a name or an id."""
    if text.isascii() and text.isalnum():
        return text.lower()
    canonical = text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    key = normalize_whitespace(canonical).casefold()
    match = _INTEGER_WITH_DECIMALS.fullmatch(key)
    return match[1] if match else key


def normalize_value(text: str) -> str:
    """Return the comparison key of a result: "Non-reactive", "non_reactive" and "non reactive." share one."""
    if text.isalnum():
        return normalize_key(text)
    if _PLAIN_FRACTION.fullmatch(text):  # Measurements are nearly all distinct, so each costs a call.
        return text
    if _SCIENTIFIC_NOTATION.fullmatch(text) and float(text).is_integer():
        return f"{float(text):.0f}"
    return _WORD_SEPARATOR.sub(" ", normalize_key(_TEXT_ESCAPE.sub(r"\1\2", text.strip()))).strip()


def remove_diacritics(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
