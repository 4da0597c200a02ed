"""Converts FHIR Observations, numbered in file order, to observations."""

from collections.abc import Hashable
from dataclasses import replace
from functools import lru_cache

import orjson

from goldless.intake.context import ReadContext
from goldless.intake.detection.assays import Assay
from goldless.intake.errors import FileImportError, make_question, quote, quote_list
from goldless.intake.formats.feed_covariates import CovariateIndex
from goldless.intake.formats.feed_records import (
    CONTROL_ROLES,
    QUESTION_CODES,
    Observation,
    build_feed_records,
    combine_value_and_flags,
    get_population_source,
    make_aliases,
)
from goldless.intake.formats.fhir.references import get_display_name, get_identity, resolve_reference
from goldless.intake.formats.fhir.resources import (
    Entry,
    Json,
    ResourceIndex,
    is_marked_as_test_data,
    parse_documents,
    split_url,
)
from goldless.intake.formats.identifiers import Identity, resolve_identities
from goldless.intake.ledger import RecordDisposition
from goldless.intake.records import Records, Status
from goldless.intake.vocabulary import INTERPRETATION_SYSTEM, SNOMED_SYSTEM

_STATUSES = {
    **dict.fromkeys(("final", "appended"), Status.FINAL),
    **dict.fromkeys(("corrected", "amended"), Status.CORRECTED),
    "entered-in-error": Status.RETRACTED,
    **dict.fromkeys(("registered", "preliminary", "unknown"), Status.PRELIMINARY),
    "cancelled": Status.CANCELLED,
}
_WITHDRAWN_STATUSES = ("entered-in-error", "cancelled")
_QUESTION_CATEGORIES = frozenset({"survey", "social-history"})
_ASK_AT_ORDER_ENTRY_CODE = "81959-9"
_NON_RESULT_ELEMENTS = ("valueDateTime", "valueTime", "valuePeriod", "valueSampledData", "hasMember")
_PRIMITIVE_ELEMENTS = ("valueString", "valueBoolean", "valueInteger")
_COMPLEX_ELEMENTS = ("valueCodeableConcept", "valueQuantity", "valueRatio", "valueRange", "interpretation")
_RESULT_ELEMENTS = frozenset({*_NON_RESULT_ELEMENTS, *_PRIMITIVE_ELEMENTS, *_COMPLEX_ELEMENTS})
_CACHE_SIZE = 4_096
_LOINC = "http://loinc.org"
_V2_SYSTEMS = {
    "http://snomed.info/sct": SNOMED_SYSTEM,
    "urn:oid:2.16.840.1.113883.6.96": SNOMED_SYSTEM,
    "http://terminology.hl7.org/CodeSystem/v3-ObservationInterpretation": INTERPRETATION_SYSTEM,
    "http://terminology.hl7.org/CodeSystem/v2-0078": INTERPRETATION_SYSTEM,
    "http://hl7.org/fhir/v2/0078": INTERPRETATION_SYSTEM,
    "": "",
}
_STRUCTURE_ERRORS = (AttributeError, KeyError, TypeError, ValueError, RecursionError)


def read_fhir(text: bytes, context: ReadContext) -> Records:
    population_source, number = get_population_source(context), 0
    covariates = CovariateIndex(context.get_covariates(), "Observation")
    try:
        index = ResourceIndex(parse_documents(text))
        index.check_completeness(context)
        ignores_modifiers = context.given_layout.get("modifier_extensions") == "ignore"
        converter = _Converter(index, population_source, ignores_modifiers, covariates)
        converter.index_covariates()
        for entry in index.entries:
            if entry.resource["resourceType"] == "Observation" and not entry.is_deletion:
                number += 1
                converter.add_observation(number, entry)
        converter.assign_subjects()
    except _STRUCTURE_ERRORS:
        subject = f"Observation {number}" if number else "This JSON"
        raise FileImportError(
            "malformed", f"{subject} is not FHIR R4: send a Bundle of Observations, or NDJSON."
        ) from None
    if converter.modifier_urls:
        _report_modifiers(list(converter.modifier_urls), context)
    return build_feed_records("Observation", converter.observations, context)


def _report_modifiers(urls: list[str], context: ReadContext) -> None:
    note = "Observations with a modifier extension or implicit rules, which may negate a result, were left out."
    if "modifier_extensions" in context.given_layout:
        context.notes["modifier_extensions"] = note
        return
    message = (
        f"Some results have a modifier extension or implicit rules ({quote_list(urls)}), which may change their "
        "meaning. Set `modifier_extensions` to leave_out, or to ignore if these do not affect the results."
    )
    labels = [("leave_out", "Leave these results out"), ("ignore", "They do not affect the results")]
    question = make_question("modifier_extensions", message, "modifier_extensions", labels)
    context.add_doubt(question, note)


class _Converter:
    def __init__(
        self, index: ResourceIndex, population_source: str | None, ignores_modifiers: bool, covariates: CovariateIndex
    ) -> None:
        self.observations: list[Observation] = []
        self.modifier_urls: dict[str, None] = {}
        self._index, self._population_source, self._ignores_modifiers = index, population_source, ignores_modifiers
        self._identities: list[tuple[Observation, Identity, Identity]] = []
        self._covariates = covariates
        self._identity_cache: dict[Hashable, Identity] = {}
        self._parse_assay = lru_cache(_CACHE_SIZE)(_parse_assay)
        self._parse_result = lru_cache(_CACHE_SIZE)(_parse_result)
        self._reports: dict[int, Entry] = {}
        """By the id() of an Observation or, if that is a panel, of each of its members."""
        for report in index.entries:
            if report.resource["resourceType"] == "DiagnosticReport" and not report.is_deletion:
                self._link_results(report, report, report.resource.get("result"), set())

    def _link_results(self, report: Entry, source: Entry, references: list[Json] | None, visited: set[int]) -> None:
        for reference in references or ():
            target = resolve_reference(self._index, source, reference)
            if target and (key := id(target.resource)) not in visited:
                visited.add(key)
                # A result that a current report also lists is not withdrawn with another report.
                if key not in self._reports or _rank_report(report) > _rank_report(self._reports[key]):
                    self._reports[key] = report
                self._link_results(report, target, target.resource.get("hasMember"), visited)

    def index_covariates(self) -> None:
        """An Observation gives a covariate to the results of its specimen, or else to those of its subject."""
        for entry in self._index.entries if self._covariates.names else ():
            resource = entry.resource
            if resource["resourceType"] != "Observation" or entry.is_deletion or entry.superseded_as:
                continue
            if resource.get("status") in _WITHDRAWN_STATUSES or _get_modifier_urls(resource):
                continue
            identities = (self._get_identity(entry, resource.get(key)) for key in ("specimen", "subject"))
            scopes = list(filter(None, identities))
            for part in (resource, *(resource.get("component") or ())):
                self._covariates.add(_parse_concept(part.get("code"))[0], *_parse_value(part), scopes)

    def add_observation(self, number: int, entry: Entry) -> None:
        resource, index = entry.resource, self._index
        observation = Observation(
            number, is_production=entry.scope.is_production and not is_marked_as_test_data(resource)
        )
        if _is_question(resource):
            observation.disposition = RecordDisposition.QUESTION
            self.observations.append(observation)
            return
        if (status := str(resource.get("status")).strip().lower()) not in _STATUSES:
            message = f"Observation {number} has the `status` {quote(status)}: give one of FHIR R4, such as final."
            raise FileImportError("unknown_status", message)
        observation.status = _STATUSES[status]

        report = self._reports.get(id(resource))
        specimen_source, specimen_reference = entry, resource.get("specimen")
        if not specimen_reference and report and len(references := report.resource.get("specimen") or []) == 1:
            specimen_source, specimen_reference = report, references[0]
        specimen_entry = resolve_reference(index, specimen_source, specimen_reference)
        specimen = specimen_entry.resource if specimen_entry else {}
        subject_source = report if report and not resource.get("subject") else entry
        specimen_identity = self._get_identity(specimen_source, specimen_reference)
        patient_identity = self._get_identity(subject_source, subject_source.resource.get("subject"))

        observation.disposition = _get_disposition(entry, report, specimen)
        observation.collected_at = _get_collection_time(resource, specimen)
        observation.issued_at = str((resource.get("meta") or {}).get("lastUpdated") or resource.get("issued") or "")
        if "id" in resource:
            observation.version_id = (id(entry.container) if entry.container else entry.base_url, str(resource["id"]))
        if self._population_source:
            observation.population = self._get_population(entry, report)
        if self._covariates.names:
            target = resolve_reference(index, subject_source, subject_source.resource.get("subject"))
            sex, birth_date = (str(target.resource.get(key) or "") if target else "" for key in ("gender", "birthDate"))
            observation.covariates = self._covariates.get_values(
                number, (specimen_identity, patient_identity), sex, birth_date, observation.collected_at
            )
        device = self._get_device(entry)
        contexts = resource, specimen, report.resource if report else {}, (entry.container or entry).resource
        components = resource.get("component") or ()
        for part in components if components and not _parse_value(resource)[0] else (resource, *components):
            own = replace(observation) if components else observation
            concepts = orjson.dumps((part.get("code"), resource.get("method")))
            own.assay, own.code_system = self._parse_assay(concepts, device)
            elements = orjson.dumps({name: part[name] for name in part if name in _RESULT_ELEMENTS})
            disposition, own.value, own.flag, own.unit = self._parse_result(elements, own.assay.code[0])
            own.disposition = own.disposition if disposition is None else disposition
            if own.is_result and not self._ignores_modifiers and (urls := _get_modifier_urls(part, *contexts)):
                self.modifier_urls |= dict.fromkeys(urls)
                own.disposition = RecordDisposition.NOT_A_RESULT
            self.observations.append(own)
            self._identities.append((own, specimen_identity, patient_identity))

    def assign_subjects(self) -> None:
        specimens = resolve_identities([specimen for _, specimen, _ in self._identities])
        patients = resolve_identities([patient for _, _, patient in self._identities])
        for (observation, _, _), specimen, patient in zip(self._identities, specimens, patients, strict=True):
            observation.specimen, observation.patient = specimen, patient

    def _get_identity(self, source: Entry, reference: Json | None) -> Identity:
        """Each result of a subject repeats its references, so those that are only a URL are cached."""
        if not reference or "identifier" in reference or (url := reference.get("reference") or "#")[0] == "#":
            return get_identity(self._index, source, reference)
        key = (url, source.scope, source.base_url)
        if (identity := self._identity_cache.get(key)) is None:
            identity = self._identity_cache[key] = get_identity(self._index, source, reference)
        return identity

    def _get_device(self, entry: Entry) -> tuple[str, ...]:
        """Two instruments of one model run the same assay, so the model name takes precedence."""
        if not (reference := entry.resource.get("device")):
            return make_aliases()
        device = target.resource if (target := resolve_reference(self._index, entry, reference)) else {}
        model = next((name.get("name") for name in device.get("deviceName") or ()), None) or device.get("modelNumber")
        label = model or reference.get("display") or (reference.get("identifier") or {}).get("value")
        return make_aliases(label or split_url(reference.get("reference") or "")[1])

    def _get_population(self, entry: Entry, report: Entry | None) -> tuple[str, str]:
        index = self._index
        if self._population_source == "sender":
            return str((entry.resource.get("meta") or {}).get("source") or "").partition("#")[0], ""
        for source in filter(None, (entry, report)):
            if self._population_source == "location":
                encounter = resolve_reference(index, source, source.resource.get("encounter"))
                if encounter and (locations := encounter.resource.get("location")):
                    return get_display_name(index, encounter, locations[0].get("location") or {})
                continue
            # A performer may also be a person, whose name must not be stored as a population's.
            for performer in source.resource.get("performer") or ():
                target = resolve_reference(index, source, performer)
                resource_type = target.resource["resourceType"] if target else performer.get("type")
                if (
                    resource_type or split_url(performer.get("reference") or "")[1].partition("/")[0]
                ) == "Organization":
                    return get_display_name(index, source, performer)
        return "", ""


def _rank_report(report: Entry) -> tuple[bool, bool]:
    return report.superseded_as is None, report.resource.get("status") not in _WITHDRAWN_STATUSES


def _get_disposition(entry: Entry, report: Entry | None, specimen: Json) -> RecordDisposition:
    if superseded_as := (entry.container or entry).superseded_as:
        return superseded_as
    if report and (
        report.resource.get("status") in _WITHDRAWN_STATUSES or report.superseded_as is RecordDisposition.RETRACTED
    ):
        return RecordDisposition.RETRACTED
    if specimen.get("status") == "entered-in-error":
        return RecordDisposition.RETRACTED
    if "role" in specimen and {code.upper() for code in _get_codes(specimen["role"])} & CONTROL_ROLES:  # FHIR R5.
        return RecordDisposition.CONTROL
    return RecordDisposition.OTHER_TEST


def _get_modifier_urls(*resources: Json) -> list[str]:
    urls: list[str] = []
    for resource in resources:
        if "modifierExtension" in resource:
            urls += (str(extension.get("url")) for extension in resource["modifierExtension"] or ())
        if "implicitRules" in resource:
            urls.append(str(resource["implicitRules"]))
    return urls


def _get_collection_time(resource: Json, specimen: Json) -> str:
    collection = specimen.get("collection") or {}
    period = collection.get("collectedPeriod") or resource.get("effectivePeriod") or {}
    time = collection.get("collectedDateTime") or resource.get("effectiveDateTime") or resource.get("effectiveInstant")
    return str(time or period.get("start") or "")


def _is_question(resource: Json) -> bool:
    if "identifier" not in resource and "category" not in resource:
        return False
    identifier_types = [identifier.get("type") for identifier in resource.get("identifier") or ()]
    return _ASK_AT_ORDER_ENTRY_CODE in _get_codes(identifier_types) or not _QUESTION_CATEGORIES.isdisjoint(
        _get_codes(resource.get("category"))
    )


def _get_codings(concept: Json | None) -> list[Json]:
    return concept.get("coding") or [] if concept else []


def _get_codes(concepts: list[Json] | Json | None) -> list[str]:
    if not concepts:
        return []
    concept_list = concepts if isinstance(concepts, list) else [concepts]
    return [str(coding["code"]) for concept in concept_list for coding in _get_codings(concept) if "code" in coding]


def _parse_concept(concept: Json | None) -> tuple[tuple[str, ...], str]:
    """Return the aliases, with any LOINC code first, and the first code's system. Codings have no defined order."""
    if not concept:
        return make_aliases(), ""
    codings = _get_codings(concept)
    if len(codings) > 1:
        codings = sorted(
            codings,
            key=lambda coding: (coding.get("system") != _LOINC, str(coding.get("system")), str(coding.get("code"))),
        )
    codes, displays = (
        [str(coding.get("code") or "") for coding in codings],
        [coding.get("display") or "" for coding in codings],
    )
    return make_aliases(*codes, *displays, concept.get("text") or ""), str(
        codings[0].get("system") or ""
    ) if codings else ""


def _parse_assay(concepts: bytes, device: tuple[str, ...]) -> tuple[Assay, str]:
    """`concepts` is `code` and `method` as JSON, which can be the key of a cache."""
    (aliases, system), (method, _) = map(_parse_concept, orjson.loads(concepts))
    return Assay(aliases, method, device), system


def _parse_result(elements: bytes, code: str) -> tuple[RecordDisposition | None, str, str, str]:
    """Return any reason to leave the result out, its value, flag and unit. `elements` is _RESULT_ELEMENTS as JSON."""
    part = orjson.loads(elements)
    value, unit = _parse_value(part)
    answer_systems = (str(coding.get("system")) for coding in _get_codings(part.get("valueCodeableConcept")))
    if code in QUESTION_CODES or any(system.endswith("v2-0136") for system in answer_systems):
        return RecordDisposition.QUESTION, "", "", unit
    if not value and any(element in part for element in _NON_RESULT_ELEMENTS):
        return RecordDisposition.NOT_A_RESULT, "", "", unit
    if interpretations := part.get("interpretation"):
        concepts = interpretations if isinstance(interpretations, list) else [interpretations]
        # An interpretation that is only text, such as "Positive", stands in for an absent value.
        texts = " and ".join(
            str(concept["text"]) for concept in concepts if "text" in concept and not _get_codings(concept)
        )
        return None, *combine_value_and_flags(value or texts, _get_codes(concepts)), unit
    return None, value, "", unit


def _parse_value(part: Json) -> tuple[str, str]:
    """Return the value and its unit. A coded value is written as in HL7 v2, so that one vocabulary serves both."""
    if concept := part.get("valueCodeableConcept"):
        text = concept.get("text") or ""
        codings = (
            f"{coding.get('code') or ''}^{coding.get('display') or text}^"
            f"{_V2_SYSTEMS.get(coding.get('system') or '', 'l').upper()}"
            for coding in _get_codings(concept)
        )
        return "^".join(codings).rstrip("^") or str(text), ""
    if quantity := part.get("valueQuantity"):
        unit = str(quantity.get("code") or quantity.get("unit") or "")
        return f"{quantity.get('comparator') or ''}{quantity.get('value', '')}", unit
    if ratio := part.get("valueRatio"):
        numerator, denominator = ratio["numerator"], ratio["denominator"]
        return f"{numerator.get('comparator') or ''}{numerator['value']:g}:{denominator['value']:g}", ""
    if bounds := part.get("valueRange"):
        return " to ".join(str((bounds.get(end) or {}).get("value", "")) for end in ("low", "high")), ""
    values = (part.get(element) for element in _PRIMITIVE_ELEMENTS)
    return next((str(value) for value in values if value is not None), ""), ""
