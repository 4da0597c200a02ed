"""Arranges HL7 v2 segments into the groups of ORU and OUL messages: patients, orders and specimens."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from goldless.intake.formats.hl7.segments import EMPTY_SEGMENT, Segment


class ResultSegment(NamedTuple):
    number: int
    obx: Segment
    preceding_specimen_count: int


@dataclass(slots=True)
class OrderGroup:
    orc: Segment
    obr: Segment
    results: list[ResultSegment] = field(default_factory=list)
    specimens: list[Segment] = field(default_factory=list)

    def get_specimen(self, result: ResultSegment) -> Segment | None:
        """In ORU, SPM follows its OBX segments. In OUL, and from some senders, it precedes them."""
        if not self.specimens:
            return None
        count, does_specimen_precede = result.preceding_specimen_count, self.results[0].preceding_specimen_count > 0
        return self.specimens[count - 1 if does_specimen_precede else min(count, len(self.specimens) - 1)]


@dataclass(slots=True)
class PatientGroup:
    msh: Segment
    pid: Segment
    pv1: Segment
    orders: list[OrderGroup] = field(default_factory=list)

    def find_shared_specimens(self) -> dict[str, Segment | None]:
        """Return the SPM for orders without one: by filler order number, and under "" the patient's only one.

        The value is None if there are several.
        """
        specimens: dict[str, Segment | None] = {}
        for order in self.orders:
            for spm, key in product(order.specimens, {order.obr[3], ""}):
                if spm[2].strip("^&") and (first := specimens.setdefault(key, spm)) and first[2] != spm[2]:
                    specimens[key] = None
        return specimens


def group_segments(segments: Iterable[tuple[int, Segment]]) -> Iterator[PatientGroup]:
    patient, orc = PatientGroup(EMPTY_SEGMENT, EMPTY_SEGMENT, EMPTY_SEGMENT), EMPTY_SEGMENT
    leading_specimen: Segment | None = None  # In OUL^R22 and R23, an SPM precedes all of its orders.
    for number, segment in segments:
        match segment[0]:
            case "OBX":
                if not patient.orders:
                    patient.orders.append(OrderGroup(orc, EMPTY_SEGMENT))
                order = patient.orders[-1]
                order.results.append(ResultSegment(number, segment, len(order.specimens)))
            case "MSH" | "PID" as kind:
                yield patient
                msh, pid = (segment, EMPTY_SEGMENT) if kind == "MSH" else (patient.msh, segment)
                patient, orc, leading_specimen = PatientGroup(msh, pid, EMPTY_SEGMENT), EMPTY_SEGMENT, None
            case "PV1":
                patient.pv1 = segment
            case "ORC":
                last = patient.orders[-1] if patient.orders else None
                # In OUL, ORC follows its OBR.
                if last and patient.msh[9].startswith("OUL") and not last.results and last.obr[0] and not last.orc[0]:
                    last.orc = segment
                else:
                    orc = segment
            case "OBR":
                patient.orders.append(
                    OrderGroup(orc, segment, specimens=[leading_specimen] if leading_specimen else [])
                )
                orc = EMPTY_SEGMENT
            case _ if leading_specimen or not patient.orders or patient.msh[9].startswith(("OUL^R22", "OUL^R23")):
                leading_specimen = segment
                patient.orders.append(OrderGroup(EMPTY_SEGMENT, EMPTY_SEGMENT, specimens=[segment]))
            case _:
                patient.orders[-1].specimens.append(segment)
    yield patient
