"""Converts the OBX segments of HL7 v2 messages to observations."""

import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import NamedTuple

from goldless.intake.context import ReadContext
from goldless.intake.detection.assays import Assay
from goldless.intake.errors import FileImportError, make_question, quote
from goldless.intake.formats.feed_covariates import CovariateIndex
from goldless.intake.formats.feed_records import (
    CONTROL_ROLES,
    NON_PRODUCTION_IDS,
    QUESTION_CODES,
    Observation,
    build_feed_records,
    combine_value_and_flags,
    get_population_source,
    is_compatible,
    make_aliases,
)
from goldless.intake.formats.hl7.groups import OrderGroup, PatientGroup, group_segments
from goldless.intake.formats.hl7.segments import EMPTY_SEGMENT, Segment, SegmentReader, get_components, unescape
from goldless.intake.formats.identifiers import Identifier, Identity, resolve_identities
from goldless.intake.ledger import RecordDisposition
from goldless.intake.records import Records, Status

# OBX-11, table 0085.
_RESULT_STATUSES = {
    **dict.fromkeys(("", "F", "U", "V", "B"), Status.FINAL),
    **dict.fromkeys("CA", Status.CORRECTED),
    **dict.fromkeys("DW", Status.RETRACTED),
    **dict.fromkeys("PRSIO", Status.PRELIMINARY),
    **dict.fromkeys("XN", Status.CANCELLED),
}
# OBR-25, table 0123, where it differs from table 0085: A is partial, M is corrected but not final, N is pending.
_ORDER_STATUSES = {"A": "P", "M": "P", "N": "I", "Y": "X", "Z": "X"}
_CANCELLATION_CODES = ("CA", "CR", "OC")  # ORC-1, table 0119.
_POOLED_ROLES = frozenset("GL")
_RESULT_MESSAGE_TYPES = ("ORU", "OUL", "ORF", "")
_NON_RESULT_TYPES = frozenset(
    {"DT", "DTM", "TS", "TM", "DR", "ED", "RP", "XAD", "XCN", "XON", "XPN", "XTN", "CX", "EI"}
)
# CX-5, table 0203: account and visit numbers, and the mother's id, do not identify the patient.
_NON_PATIENT_ID_TYPES = frozenset({"AN", "VN", "MB", "SN", "MTH"})
_WITHDRAWN_STATUSES = frozenset("DWX")
_UTC_OFFSET = re.compile(r"[+-]\d{4}$")


@dataclass(slots=True)
class _Delivery:
    """What the observations of one specimen in one order share."""

    msh: Segment
    order: OrderGroup
    patient: Identity
    specimen: Identity
    is_pooled: bool
    observations: list[Observation]


class _OrderKey(NamedTuple):
    filler_number: str
    service_code: str


def read_hl7(text: str, context: ReadContext) -> Records:
    converter = _Converter(get_population_source(context), CovariateIndex(context.get_covariates(), "segment"))
    reader = SegmentReader(text)
    last_msh = EMPTY_SEGMENT
    for patient in group_segments(reader):
        converter.add_patient(patient)
        last_msh = patient.msh
    if reader.check_completeness(converter.ends_without_status(text), context):
        converter.discard_message(last_msh)
    deliveries = converter.deliveries
    _assign_subjects(deliveries, context)
    _exclude_pools(deliveries, context)
    _apply_message_history(deliveries, converter.status_updates, converter.cancellations)
    return build_feed_records("segment", converter.observations, context)


class _Converter:
    def __init__(self, population_source: str | None, covariates: CovariateIndex) -> None:
        self.observations: list[Observation] = []
        self.deliveries: list[_Delivery] = []
        self.status_updates: set[int] = set()
        """The segment numbers of status U without a value."""
        self.cancellations: dict[_OrderKey, int] = {}
        """For each cancelled order, the number of deliveries that precede the cancellation."""
        self._population_source = population_source
        self._covariates = covariates
        self._status_count = 0
        self._last_obx = EMPTY_SEGMENT
        self._parse_result = cache(_parse_result)
        self._parse_assay = cache(_parse_assay)

    def add_patient(self, patient: PatientGroup) -> None:
        if not patient.orders:
            return
        msh = patient.msh
        is_result_message = get_components(msh[9], 1)[0].upper() in _RESULT_MESSAGE_TYPES
        is_production = msh[11][:1].upper() not in NON_PRODUCTION_IDS
        patient_identity = _parse_patient_identity(patient.pid)
        shared_specimens = patient.find_shared_specimens()
        first_index = len(self.observations)
        for order in patient.orders:
            is_cancelled = order.obr[25] == "X" or order.orc[1] in _CANCELLATION_CODES
            if is_cancelled and is_production and not order.results and (key := _get_order_key(order)).filler_number:
                self.cancellations[key] = len(self.deliveries)
            shared_spm, previous_spm = (
                None if order.specimens else shared_specimens.get(order.obr[3], shared_specimens.get("")),
                None,
            )
            for result in order.results:
                number, obx, _ = result
                self._last_obx = obx
                self._status_count += bool(obx[11])
                observation = Observation(number)
                observation.is_production = is_production
                self.observations.append(observation)
                observation.assay, observation.code_system = self._parse_assay(obx[3], obx[17], obx[18])
                if (
                    obx[29].startswith("QST")
                    or observation.assay.code[0] in QUESTION_CODES
                    or obx[5].endswith("^HL70136")
                ):
                    observation.disposition = RecordDisposition.QUESTION
                    continue
                if not is_result_message or obx[2] in _NON_RESULT_TYPES or obx[29].startswith("SCI"):
                    observation.disposition = RecordDisposition.NOT_A_RESULT
                    continue
                spm = order.get_specimen(result) or shared_spm or EMPTY_SEGMENT
                if spm is not previous_spm:
                    previous_spm, roles = spm, _parse_specimen_roles(spm, order.obr)
                    identity = _parse_specimen_identity(spm, order)
                    self.deliveries.append(
                        _Delivery(msh, order, patient_identity, identity, bool(roles & _POOLED_ROLES), [])
                    )
                    collected_at = _complete_time(spm[17] or order.obr[7], msh)
                    issued_at, sent_at = _complete_time(order.obr[22], msh), msh[7].partition("^")[0]
                    is_control = not roles.isdisjoint(CONTROL_ROLES)
                if is_control:
                    observation.disposition = RecordDisposition.CONTROL
                self.deliveries[-1].observations.append(observation)
                observation.collected_at = collected_at or (obx[14] and _complete_time(obx[14], msh))
                observation.issued_at, observation.sent_at = issued_at, sent_at
                self._fill_result(observation, obx, order, patient)
        if self._covariates.names:
            self._fill_covariates(patient, self.observations[first_index:])

    def _fill_covariates(self, patient: PatientGroup, observations: list[Observation]) -> None:
        """An observation gives a covariate to the results of its order, or else to the patient's in that message."""
        segments = [(order, result.obx) for order in patient.orders for result in order.results]
        scopes = [((observations[0].row, id(order)), observations[0].row) for order, _ in segments]
        for observation, (_, obx), own_scopes in zip(observations, segments, scopes, strict=True):
            if obx[11] not in _WITHDRAWN_STATUSES:
                value, _, unit = self._parse_result(obx[2], obx[5], obx[6], "")
                self._covariates.add(observation.assay.code, value, unit, own_scopes)
        sex, birth_date = (patient.pid[number].partition("^")[0] for number in (8, 7))
        for observation, own_scopes in zip(observations, scopes, strict=True):
            if observation.is_result:
                observation.covariates = self._covariates.get_values(
                    observation.row, own_scopes, sex, birth_date, observation.collected_at
                )

    def _fill_result(self, observation: Observation, obx: Segment, order: OrderGroup, patient: PatientGroup) -> None:
        observation.value, observation.flag, observation.unit = self._parse_result(obx[2], obx[5], obx[6], obx[8])
        observation.sub_id = obx[4].strip()
        observation.status = Status.FINAL if obx[11] == "F" else _parse_status(observation.row, obx, order)
        if obx[11] == "U" and not observation.value and not observation.flag:
            self.status_updates.add(observation.row)
        elif not obx[11] and order.obr[25] == "M":
            # A correction that is not yet final withdraws the earlier result and gives none.
            observation.status, observation.value, observation.flag = Status.CORRECTED, "", ""
        if self._population_source:
            observation.population = _parse_population(self._population_source, obx, patient)

    def ends_without_status(self, text: str) -> bool:
        """Return whether the file ends in an OBX without OBX-11, although all its other OBX segments have one."""
        is_only_exception = not self._last_obx[11] and 0 < self._status_count == len(self.observations) - 1
        return is_only_exception and text[text.rfind("\n") + 1 :].startswith("OBX")

    def discard_message(self, msh: Segment) -> None:
        for delivery in self.deliveries:
            for observation in delivery.observations if delivery.msh is msh else ():
                observation.disposition = RecordDisposition.NO_RESULT


def _assign_subjects(deliveries: list[_Delivery], context: ReadContext) -> None:
    scope = context.given_layout.get("id_scope")

    def apply_scope(identity: Identity, msh: Segment) -> Identity:
        if scope != "sender":
            return identity
        return tuple(i if i.has_authority else i._replace(local_authority=msh[4]) for i in identity)

    patients = resolve_identities([apply_scope(delivery.patient, delivery.msh) for delivery in deliveries])
    identities = [apply_scope(delivery.specimen, delivery.msh) for delivery in deliveries]
    # For one patient, an id denotes one specimen whether the placer or the filler assigned it.
    form_counts = Counter(identifier.value for identifier in set(chain.from_iterable(identities)))
    specimens = resolve_identities(
        [
            identity + tuple(Identifier(i.value, patient) for i in identity if patient and form_counts[i.value] > 1)
            for identity, patient in zip(identities, patients, strict=True)
        ]
    )
    for delivery, patient, specimen in zip(deliveries, patients, specimens, strict=True):
        for observation in delivery.observations:
            observation.patient, observation.specimen = patient, specimen
    if scope is None and len({delivery.msh[4] for delivery in deliveries}) > 1:
        _check_shared_ids(deliveries, context)


def _check_shared_ids(deliveries: list[_Delivery], context: ReadContext) -> None:
    senders: dict[Hashable, str] = {}
    has_shared_ids = any(
        senders.setdefault((result.specimen or result.patient, result.assay.code[0]), delivery.msh[4])
        != delivery.msh[4]
        for delivery in deliveries
        if (identity := delivery.specimen or delivery.patient) and not any(i.has_authority for i in identity)
        for result in delivery.observations
        if result.is_result
    )
    if has_shared_ids:
        note = "Different senders (MSH-4) report the same test under the same id, which has no assigning authority."
        message = f"{note} Set `id_scope` to sender if each numbers its own subjects, or to file if they share ids."
        labels = [("sender", "Each sender numbers its own subjects"), ("file", "The same id is the same subject")]
        context.add_doubt(make_question("shared_ids", message, "id_scope", labels), note)


def _exclude_pools(deliveries: list[_Delivery], context: ReadContext) -> None:
    """A pool has a higher prevalence than its members, so the two cannot share a table."""
    pools = [delivery for delivery in deliveries if delivery.is_pooled]
    if 0 < len(pools) < len(deliveries):
        context.notes["pools_left_out"] = "Pooled and group specimens (SPM-11) were left out, beside individual ones."
        for observation in (observation for delivery in pools for observation in delivery.observations):
            observation.disposition = RecordDisposition.NOT_A_RESULT


def _apply_message_history(
    deliveries: list[_Delivery], status_updates: set[int], cancellations: dict[_OrderKey, int]
) -> None:
    """Apply status U and order cancellations, and mark the results of messages that were delivered again."""
    results = [o for delivery in deliveries for o in delivery.observations if o.is_result] if status_updates else []
    preliminaries: dict[Hashable, list[Observation]] = {}
    for result in sorted(results, key=lambda result: (result.issued_at or result.sent_at)[:14]):
        history = preliminaries.setdefault(
            (result.specimen or result.patient, result.assay.code[0], result.is_production), []
        )
        if result.status is Status.PRELIMINARY:
            history.append(result)
        elif result.row in status_updates:
            for earlier in history:
                if is_compatible(result.assay, earlier.assay) and result.sub_id in ("", earlier.sub_id):
                    result.assay, result.value, result.flag, result.unit = (
                        earlier.assay,
                        earlier.value,
                        earlier.flag,
                        earlier.unit,
                    )

    # A message that is delivered again must not undo a correction or a retraction that was sent in between.
    seen: set[Hashable] = set()
    control_id_counts = Counter(delivery.msh[10] for delivery in deliveries)
    for position, delivery in enumerate(deliveries):
        is_cancelled = bool(cancellations) and position < cancellations.get(_get_order_key(delivery.order), 0)
        control_id = delivery.msh[10]
        if not is_cancelled and control_id_counts[control_id] == 1:
            continue
        for result in delivery.observations:
            if is_cancelled and result.is_result:
                result.disposition = RecordDisposition.RETRACTED
            elif (
                control_id
                and result.value
                and result.status <= Status.CORRECTED
                and result.is_result
                and result.is_production
            ):
                key = (
                    control_id,
                    result.specimen,
                    result.patient,
                    result.assay,
                    result.sub_id,
                    result.collected_at,
                    result.value,
                    result.flag,
                    result.status,
                )
                if key in seen:
                    result.disposition = RecordDisposition.DUPLICATE
                seen.add(key)


def _get_order_key(order: OrderGroup) -> _OrderKey:
    return _OrderKey(order.obr[3] or order.orc[3], order.obr[4].partition("^")[0])


def _complete_time(field: str, msh: Segment) -> str:
    """A time without a UTC offset is in the sender's time zone, which MSH-7 gives."""
    time = field.partition("^")[0]
    if len(time) >= 8 and not _UTC_OFFSET.search(time) and (offset := _UTC_OFFSET.search(msh[7])):
        return time + offset[0]
    return time


def _parse_patient_identity(pid: Segment) -> Identity:
    """PID-3 lists the patient's identifiers in any order."""
    identifiers: list[tuple[bool, Identifier]] = []
    for repetition in (pid[3] or pid[2]).split("~"):
        value, _, _, authority, id_type = get_components(repetition, 5)
        local, universal, *_ = (*authority.split("&"), "")
        if value := unescape(value).casefold():
            # Without an authority, only the type distinguishes several identifiers.
            kind = id_type if identifiers and not authority else ""
            identifiers.append((id_type in _NON_PATIENT_ID_TYPES, Identifier(value, kind, local, universal)))
    return tuple(identifier for is_other, identifier in identifiers if not is_other) or tuple(
        i for _, i in identifiers[:1]
    )


def _parse_specimen_identity(spm: Segment, order: OrderGroup) -> Identity:
    """One message may give the placer's id, another the filler's, and a third both."""
    placer, filler = [component.split("&") for component in get_components(spm[2], 2)]
    source = "specimen"
    if not (placer[0] or filler[0]):
        placer, filler = (get_components(order.obr[number] or order.orc[number], 3) for number in (2, 3))
        source, placer = "order", [""] if filler[0] else placer
    return tuple(
        Identifier(value, f"{side} {source}", *components[1:3])
        for side, components in (("filler", filler), ("placer", placer))
        if (value := unescape(components[0]).casefold())
    )


def _parse_specimen_roles(spm: Segment, obr: Segment) -> frozenset[str]:
    """Return the codes of SPM-11 or, in messages without SPM, of OBR-15.7."""
    if spm[11]:
        return frozenset(repetition.partition("^")[0].strip().upper() for repetition in spm[11].split("~"))
    return frozenset([get_components(obr[15], 7)[6].partition("&")[0].strip().upper()] if obr[15] else [])


def _parse_population(source: str, obx: Segment, patient: PatientGroup) -> tuple[str, str]:
    if source == "location":  # PL: point of care, room, bed, facility.
        components = [component.strip("&").partition("&")[0] for component in get_components(patient.pv1[3], 4)]
        name, qualifier = components[0] or components[3] or components[1], components[3]
    elif source == "sender":  # HD: namespace, universal id.
        name, qualifier = get_components(patient.msh[4], 2)
    elif obx[23]:  # XON: name, and the identifier in component 10.
        name, qualifier = get_components(obx[23], 10)[::9]
    else:
        name, qualifier = get_components(obx[15], 2)
    return unescape(name or qualifier), unescape(qualifier if name else "")


def _parse_concept(field: str) -> tuple[tuple[str, ...], str]:
    """Return the aliases of a CE or CWE field, with any LOINC code first, and the first code's coding system."""
    code, text, system, other_code, other_text, other_system = map(unescape, get_components(field, 6))
    if other_code and (not code or (other_system == "LN" and system != "LN")):
        return make_aliases(other_code, code, other_text, text), other_system
    return make_aliases(code, other_code, other_text, text), system


def _parse_assay(code: str, method: str, device: str) -> tuple[Assay, str]:
    aliases, system = _parse_concept(code)
    device_name = unescape(next(filter(None, get_components(device, 3)), ""))
    return Assay(aliases, _parse_concept(method)[0], make_aliases(device_name)), system


def _parse_result(value_type: str, field: str, unit: str, flags: str) -> tuple[str, str, str]:
    if value_type == "SN":
        value = field.replace("^", "")
    elif "~" in field and len(repetitions := set(filter(None, field.split("~")))) > 1:
        value = " and ".join(sorted(repetition.replace("^", " ") for repetition in repetitions))
    else:
        components = list(map(unescape, get_components(field.lstrip("~"), 9)))
        value = "^".join(components[:6]).rstrip("^") or components[8]
    codes = (unescape(flag.partition("^")[0]) for flag in flags.split("~"))
    return *combine_value_and_flags(value, codes), unescape(next(filter(None, get_components(unit, 2)), ""))


def _parse_status(number: int, obx: Segment, order: OrderGroup) -> Status:
    order_status = order.obr[25].strip().upper()
    code = obx[11].partition("^")[0].strip().upper() or _ORDER_STATUSES.get(order_status, order_status)
    if code not in _RESULT_STATUSES:
        message = f"Segment {number} has the result status (OBX-11) {quote(code)}, which HL7 does not define."
        raise FileImportError("unknown_status", message)
    return _RESULT_STATUSES[code]
