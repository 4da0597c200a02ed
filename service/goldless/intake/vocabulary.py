"""The meanings of result values. Only whole values are matched, since "not detected" contains "detected"."""

from collections.abc import Mapping
from itertools import batched

from goldless.data.patterns import MISSING
from goldless.intake.layout import FileLayout, TestLayout
from goldless.intake.normalization import normalize_value

NEGATIVE, POSITIVE, EQUIVOCAL, UNKNOWN = 0, 1, 2, 3
GRADED = 4
"""A level of an ordinal test, or a number of a continuous one."""
MEANING_BY_NAME = {"positive": POSITIVE, "negative": NEGATIVE, "equivocal": EQUIVOCAL, "missing": MISSING}

SNOMED_SYSTEM, INTERPRETATION_SYSTEM = "sct", "hl70078"
_SNOMED_SYSTEMS = frozenset({"", SNOMED_SYSTEM, "snm", "snm3", "snomed", "snomed ct", "2.16.840.1.113883.6.96"})

_SNOMED_CODES = {
    POSITIVE: "10828004|260373001|11214006",
    NEGATIVE: "260385009|260415000|131194007",
    EQUIVOCAL: "82334004|42425007|419984006",
    MISSING: "455371000124106|125154007|373121007",
}
# Each of these is positive, and negative after any of `_NEGATIONS`.
_DETECTION_WORDS = (
    "detected|detectable|reactive|isolated|nachgewiesen|nachweisbar|reaktiv|détecté|detecté|réactif|detectado|detectada"
    "|detectável|reactivo|reagente|rilevato|reattivo|aangetoond|påvist|påvisad|wykryto|обнаружено"
)
_NEGATIONS = "not|non|no|nicht|não|niet|ikke|ej|nie|не"
_WORDS = {
    POSITIVE: "1|1.000|true|t|yes|y|+|(+)|+ve|p|pos|positive|det|rr|repeatedly reactive|present|seropositive|positif"
    "|positiv|positivo|positiva|positief|pozitif|pozitiv|dodatni|положительный|阳性|陽性"
    "|wahr|vrai|verdadero|verdadeiro|vero|waar|ja|oui|sí",
    NEGATIVE: "0|0.000|false|f|no|n|-|(-)|-ve|neg|negative|notdetected|none detected|undetected|ndet|not det"
    "|nonreactive|absent|no growth|seronegative|négatif|negatif|négative|nég|negativ|negativo|negativa|negatief"
    "|ujemny|отрицательный|阴性|陰性|falsch|faux|falso|onwaar|nein|non",
    EQUIVOCAL: "equivocal|equiv|eqv|e|indeterminate|indet|ind|inconclusive|borderline|doubtful|+/-|±|grey zone"
    "|gray zone|douteux|grenzwertig|dudoso|indeterminado",
    MISSING: "|.|na|n/a|n.a|#n/a|<na>|nan|null|missing|unknown|unk|not done|not tested|not performed|not available"
    "|not applicable|no result|no sample|invalid|invalid result|test not done|test not performed|tnp|qns|pending"
    "|insufficient|insufficient sample|unsatisfactory|specimen unsatisfactory for evaluation|contaminated"
    "|cancelled|canceled",
}


def _index_by_word(groups: Mapping[int, str]) -> dict[str, int]:
    return {word: meaning for meaning, words in groups.items() for word in words.split("|")}


SNOMED = _index_by_word(_SNOMED_CODES)
VOCABULARY = (
    _index_by_word({POSITIVE: _DETECTION_WORDS})
    | {f"{negation} {word}": NEGATIVE for negation in _NEGATIONS.split("|") for word in _DETECTION_WORDS.split("|")}
    | _index_by_word(_WORDS)
    | SNOMED
)
FLAGS = _index_by_word({POSITIVE: "pos|det|rr|wr", NEGATIVE: "neg|nd|nr", EQUIVOCAL: "ind|e"})
"""HL7 table 0078. N is omitted because it means normal."""
AMBIGUOUS_ABBREVIATIONS = frozenset({"nd", "nr"})
"""Not detected or not done; non-reactive or no result."""

YES_OR_NO = frozenset({"yes", "y", "no", "n", "ja", "nein", "oui", "non", "sí", "present", "absent"})
_TRUE_OR_FALSE = "1|0|true|t|false|f|wahr|falsch|vrai|faux|verdadero|verdadeiro|vero|falso|waar|onwaar"
BOOLEAN_WORDS = YES_OR_NO | frozenset(_TRUE_OR_FALSE.split("|"))
"""The values of any binary variable, which do not show that a column is a test."""

UNCALCULATED_FORMULA = "#UNCALCULATED"
"""Replaces a formula cell that has no cached value."""


def is_missing(text: str) -> bool:
    return VOCABULARY.get(normalize_value(text)) == MISSING


def is_result(text: str) -> bool:
    return VOCABULARY.get(normalize_value(text), MISSING) != MISSING


def get_given_meanings(layout: FileLayout, test: TestLayout) -> dict[str, str]:
    """Return the name of each meaning that the layout gives for `test`, by normalized value."""
    test_values = layout.get("test_values", {}).get(test.get("name", ""), {})
    sources = (layout.get("values", {}), test.get("values", {}), test_values)
    return {normalize_value(value): name for source in sources for value, name in source.items()}


def get_layout_meanings(layout: FileLayout, test: TestLayout) -> dict[str, int]:
    """Return the meanings that the layout gives for `test` in place of a number, by normalized value."""
    return {key: MEANING_BY_NAME[name] for key, name in get_given_meanings(layout, test).items() if name != "number"}


def get_meaning(text: str, layout_meanings: Mapping[str, int]) -> int:
    """Return the meaning of a word, or of a coded value such as 260373001^Detected^SCT."""
    value = normalize_value(text)
    if value in layout_meanings:
        return layout_meanings[value]
    if "^" in value:
        return _get_coded_meaning(text, layout_meanings)
    return VOCABULARY.get(value, UNKNOWN)


def _get_coded_meaning(text: str, layout_meanings: Mapping[str, int]) -> int:
    components = [normalize_value(component) for component in text.split("^")]
    codings = [(*coding, "", "")[:3] for coding in batched(components, 3, strict=False)]
    codes, displays = ([coding[index] for coding in codings if coding[index]] for index in (0, 1))
    for key in (*codes, *displays):
        if key in layout_meanings:
            return layout_meanings[key]
    meanings = {VOCABULARY[display] for display in displays if display in VOCABULARY}
    standard_meanings = {SNOMED[code] for code, _, system in codings if code in SNOMED and system in _SNOMED_SYSTEMS}
    standard_meanings |= {
        FLAGS[code] for code, _, system in codings if code in FLAGS and system == INTERPRETATION_SYSTEM
    }
    if standard_meanings:
        meanings = standard_meanings | (meanings & {POSITIVE, NEGATIVE})
    elif not displays:
        # A local code means what its display text says (NO^Not ordered), so the code counts only without a text.
        meanings = {VOCABULARY[code] for code in codes if code in VOCABULARY and code not in SNOMED}
    return meanings.pop() if len(meanings) == 1 else UNKNOWN
