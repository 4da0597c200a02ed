"""What a heading suggests about its column. A suggestion is checked against the values before a job relies on it."""

import re

from goldless.intake.layout import Role
from goldless.intake.normalization import remove_diacritics

_NUMBER = r"(?:id|ids|identifier|no|nr|num|number|#|code|key|ref|barcode|tag)"
_SPECIMEN = r"(?:specimen|sample|accession|barcode|lab|probe|proben|echantillon|muestra|amostra|tube)"
_SUBJECT = (
    r"(?:patient|pat|pt|subject|subj|participant|person|individual|case|study|child|donor|animal|anim|ear|cow|calf"
    r"|dog|cat|horse|pig|goat|sheep|bird|fish|tier|paciente)"
)
_POPULATION = r"(?:population|pop|populations|subpopulation|stratum|strata|poblacion)"
_SITE = r"(?:(?:study )?(?:site|cohort|cent(?:re|er))|herd|farm|flock|clinic|troupeau|herde|betrieb)"


def _compile_all(*patterns: str) -> tuple[re.Pattern[str], ...]:
    return tuple(re.compile(pattern) for pattern in patterns)


def _compile_words(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b")


# The patterns of each role are ranked, with the most specific first.
_PATIENT = _compile_all(rf"{_SUBJECT} ?{_NUMBER}|{_NUMBER} {_SUBJECT}|mrn|pid|usubjid", _SUBJECT)
_ROLE_PATTERNS: dict[Role, tuple[re.Pattern[str], ...]] = {
    "id": _compile_all(
        rf"{_SPECIMEN} ?{_NUMBER}|{_NUMBER} {_SPECIMEN}|specimen|accession|barcode|sample name",
        r"id|identifier|identifiant|uid|uuid|sid|(?:unique|record) id|id (?:no|number|code)",
        _SPECIMEN.replace("|lab", ""),
        _PATIENT[0].pattern,
        rf"(?:obs|observation|record|row|serial)(?: {_NUMBER})?|no|nr|#|index",
        _SUBJECT,
    ),
    "patient": _PATIENT,
    "population": _compile_all(rf"{_POPULATION}(?: ?{_NUMBER}| name)?", rf"{_SITE}(?: ?{_NUMBER}| name)?"),
    "count": _compile_all(
        r"counts?|freq|frequency|n|anzahl|effectif|frecuencia|observed(?: count| frequency)?|n obs",
        rf"(?:n|no|num|number|count|#)(?: of)? {_SUBJECT}s|{_SUBJECT}s|{_SUBJECT} count",
        r"number|total",
    ),
    "test": _compile_all(
        r"tests?|test ?name|prueba|examen|untersuchung|lbtest",
        r"(?:assay|analyte|analysis|test|exam|target)(?: name| type| description| performed)?",
        r"(?:test|assay|analyte|loinc|observation) ?(?:code|id)|loinc|lbtestcd|observation|parameter|variable",
        r"method",
    ),
    "result": _compile_all(
        r"(?:(?:test|final|qualitative|lab) ?)?(?:results?|interpretation|outcome|call)|resultat|resultado|ergebnis"
        r"|befund|lborres",
        r"(?:(?:test|result|observation) )?value|result (?:code|text)|ct|cq|ct value|tit(?:re|er)",
    ),
    "status": _compile_all(r"(?:result|report|observation) ?status", r"status"),
    "method": _compile_all(r"(?:test )?method|methode|assay|(?:test )?kit"),
    "device": _compile_all(r"device|platform"),
    "time": _compile_all(
        r"(?:date )?(?:collected|collection|sampled|sampling|sample|specimen|visit)(?: at| on| date| time| date time)+"
        r"|(?:date )?(?:collected|sampled)|date of (?:collection|sampling|visit)",
        r"(?:(?:test|result|report) )?(?:date|time|date ?time|timestamp)|datum|fecha|(?:reported|resulted)(?: at| on)?",
    ),
}

_ASSAY = _compile_words(
    r"tests?|results?|assay|dx|\w*pcr|\w*elisa|\w*cultur[ea]|kultur|cultivo|smear|microscopy|serology|histology"
    r"|histopathology|cytology|rapid|rdt|antigen|antibody|ag|ab|ig[gma]|\w*xpert|naat|lamp|ifat?|eia|lf[adt]|blot"
    r"|x ?ray|cxr|ultrasound|mri|rater|reader|observer|kato|stain|agglutination|screen|screening|reference|gold"
    r"|index"
)
_RECORD_ATTRIBUTE = _compile_words(
    r"date|time|year|month|day|days|week|visit|comments?|notes?|remarks?|name|surname|operator|technician|by|lot|batch"
    r"|plate|run|well|units?|flag|valid|qc|type|site|location|reason|done|performed|ordered|requested|received"
    r"|tested|repeat|repeated|retest|replicate|range|id|consent|consented|eligible|included?|excluded?|complete"
    r"|agree|agreement|concordant|discordant|previous|prior|history|count|freq|frequency|control|ctrl|rnase|omit"
)
_SUBJECT_ATTRIBUTE = _compile_words(
    r"sex|sexe|sexo|geschlecht|gender|male|female|age|aged|adult|breed|species|race|ethnicity|parity|pregnant"
    r"|lactating|vaccinated|vaccination|vaccine|vacc|vax|smoker|smoking|diabetes|diabetic|symptoms?|symptomatic"
    r"|asymptomatic|fever|cough|treated|treatment|antibiotics?|exposed|exposure|contact|travel|dead|died|death"
    r"|alive|survived|hospitali[sz]ed|admitted|inpatient|outpatient|icu|urban|rural|married|insured|weight|rh|rhesus"
)
_MEASUREMENT = _compile_words(r"ct|cq|cp|od|\w*value|tit(?:re|er)|index|ratio|load|copies|level|score|mm")
_NON_COUNT = _compile_words(
    r"age|parity|date|time|year|month|day|days|week|visit|born|birth|dob|id|code|tag|zip|postcode|lot|batch|plate|run"
    r"|well|expected|predicted|cumulative"
)
_TRANSLATED_STATUS = re.compile(
    r"\w*status|(?:statut|statuts|etat|estado|estatus|situacao|stato|stare|stan|stav|tila|durum|статус|состояние|状态)"
    r"(?: \w+){0,2}"
)
_TOTAL = re.compile(r"(?:grand )?totals?|sum|summe|gesamt|overall|combined|pooled|(?:all|both)(?: \w+s)?")
_CONCLUSION = re.compile(
    r"(?:final|overall|composite|consensus|combined|any|all|true|truth|diagnosis|disease|diseased|infected|infection"
    r"|status|classification|conclusion|interpretation)"
    r"(?: (?:result|status|diagnosis|positive|pos|reference|disease|call))*"
)
_GROUPING = _compile_words(
    rf"{_POPULATION}|{_SITE}|group|region|district|village|ward|hospital|facility|country|county|state|area|zone|arm"
)


def split_words(heading: str) -> list[str]:
    return _normalize(heading).split()


def _normalize(heading: str) -> str:
    """Convert "PAG_dx2" to "pag dx 2", and "farm#" to "farm #"."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading if heading.isascii() else remove_diacritics(heading))
    return " ".join(re.findall(r"[^\W\d_]+|\d+|#", spaced.casefold()))


def get_role_rank(role: Role, heading: str) -> int | None:
    """Return the index of the first pattern of `role` that matches, or None."""
    words = _normalize(heading)
    return next((rank for rank, pattern in enumerate(_ROLE_PATTERNS[role]) if pattern.fullmatch(words)), None)


def is_known_heading(heading: str) -> bool:
    words = _normalize(heading)
    return any(pattern.fullmatch(words) for patterns in _ROLE_PATTERNS.values() for pattern in patterns) or bool(
        _ASSAY.search(words)
    )


def names_assay(heading: str) -> bool:
    return bool(_ASSAY.search(_normalize(heading)))


def names_specific_assay(heading: str) -> bool:
    """True for "PCR", but not for "result"."""
    return names_assay(heading) and get_role_rank("result", heading) is None


def resembles_test_name(heading: str) -> bool:
    """Tests are also named by abbreviations (IHA, IgM) and labels (T1, b)."""
    return names_assay(heading) or bool(re.search(r"[A-Z].?[A-Z]|^[A-Za-z]?[ _.]?\d*$", heading))


def names_measurement(heading: str) -> bool:
    return bool(_MEASUREMENT.search(_normalize(heading)))


def names_cycle_threshold(heading: str) -> bool:
    return not {"ct", "cq", "cp"}.isdisjoint(split_words(heading))


def names_status(heading: str) -> bool:
    """True for "Status" and for its translations, whose values the reader does not know."""
    return get_role_rank("status", heading) is not None or bool(_TRANSLATED_STATUS.fullmatch(_normalize(heading)))


def names_count(heading: str) -> bool:
    return get_role_rank("count", heading) in (0, 1)


def excludes_count(heading: str) -> bool:
    return bool(_NON_COUNT.search(_normalize(heading))) or names_measurement(heading) or names_subject_ids(heading)


def names_subject_ids(heading: str) -> bool:
    """True for "sample no" and "patient", but not for "id", which may number anything."""
    return get_role_rank("id", heading) in (0, 2, 3, 5)


def names_row_number(heading: str) -> bool:
    return _normalize(heading) in ("no", "nr", "#", "obs")


def names_total(heading: str) -> bool:
    return bool(_TOTAL.fullmatch(_normalize(heading)))


def names_exclusion(heading: str) -> bool:
    return bool(re.fullmatch(r"(?:is )?(?:omit(?:ted)?|excluded?|control|qc)(?: sample)?", _normalize(heading)))


def names_conclusion(heading: str) -> bool:
    """True for "final diagnosis" and "HIV status", which summarize or describe a subject and are not tests."""
    words = _normalize(heading)
    return bool(_CONCLUSION.fullmatch(words)) or (words.endswith(" status") and not names_assay(heading))


def has_abbreviation(heading: str) -> bool:
    return not heading.isupper() and bool(re.search(r"[A-Z]{3}", heading))


def names_attribute(heading: str) -> bool:
    """True for "test date" and "sex", but not for "pregnant (ultrasound)" or "ELISA day 7"."""
    words = _normalize(heading)
    if names_assay(heading):
        return bool(_RECORD_ATTRIBUTE.fullmatch(words.split()[-1]) or re.match(r"(?:previous|prior|date)\b", words))
    return bool(_RECORD_ATTRIBUTE.search(words) or _SUBJECT_ATTRIBUTE.search(words))


def remove_label_words(heading: str) -> str:
    """Convert "owner name" to "owner". These words do not say what a column describes."""
    return " ".join(word for word in split_words(heading) if word not in ("id", "name", "location"))


def names_repetition(heading: str) -> bool:
    return bool(re.search(r"\b(?:visit|round|date|time|day|week|month|year|run|rep\w*)\b", _normalize(heading)))


def names_group(heading: str) -> bool:
    return not names_assay(heading) and bool(_GROUPING.search(_normalize(heading)))
