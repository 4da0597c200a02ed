"""Decodes HL7 v2 text and splits it into segments, which are numbered through the whole file."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import repeat

from goldless.intake.context import ReadContext
from goldless.intake.errors import FileImportError, quote

HEADER_SEGMENT = re.compile(r"(?:\A|[\r\n])[\s\x0b]*(?:MSH|FHS|BHS)[^\w\s][^\w\s]{4,5}[^\w\s]")

Segment = list[str]
"""Fields by their HL7 numbers, translated to the standard encoding characters."""
EMPTY_SEGMENT: Segment = [""] * 31

_STANDARD_ENCODING_CHARACTERS = "^~\\&"
_PARSED_SEGMENTS = frozenset({"MSH", "PID", "PV1", "ORC", "OBR", "OBX", "SPM"})
_HEADERS = ("MSH", "BHS", "FHS")
_FRAMING = " \t\x0b\x1c\x1a\ufeff"  # MLLP frames a message with a vertical tab and a file separator.
_ESCAPES = {"F": "|", "S": "^", "T": "&", "R": "~", "E": "\\", "P": "#", "H": "", "N": ""}
_MESSAGE_START = re.compile(rb"(?<=[\r\n\x0b])(?=MSH[^\w\s])")
# HL7 table 0211, except 8859/n. Senders that declare Latin-1 or ASCII usually write Windows-1252.
_CODECS = {
    **dict.fromkeys(("", "ASCII", "ISO IR6", "8859/1", "UNICODE", "UNICODE UTF-8", "UTF-8"), "cp1252"),
    **dict.fromkeys(("ISO IR87", "ISO IR159"), "iso2022_jp_ext"),
    "ISO IR14": "shift_jis",
    "GB 18030-2000": "gb18030",
    "KS X 1001": "euc_kr",
    "BIG-5": "big5",
}


def decode_messages(content: bytes, utf8_text: bytes) -> str:
    """Decode each message by its MSH-18. Valid UTF-8 is taken as such, since files are often saved again."""
    if b"\0" not in content and (b"\x1b" in content or not _is_utf8(content)):
        text = "".join(map(_decode_message, _MESSAGE_START.split(content)))
        return text.replace("\r\n", "\n").replace("\r", "\n")
    return utf8_text.decode()


def _is_utf8(content: bytes) -> bool:
    with suppress(UnicodeDecodeError):
        return content.isascii() or bool(content.decode())
    return False


def _decode_message(message: bytes) -> str:
    header = message.removeprefix(codecs.BOM_UTF8).lstrip(b"\x0b\r\n ").splitlines()[:1]
    fields = header[0].split(header[0][3:4]) if header and header[0][:3] == b"MSH" and len(header[0]) > 3 else []
    # With repetitions, the first is the default set and the last is reached by escape sequences.
    names = [field.decode("ascii", "replace").strip().upper().rpartition("~")[2] for field in fields[17:]] or [""]
    # A multibyte character in an earlier field may contain the separator's byte, which shifts MSH-18 to the right.
    name = next((name for name in names if name and name in _CODECS), names[0])
    if b"\x1b" not in message and _is_utf8(message):
        return message.decode()
    codec = _CODECS.get(name, name.replace("8859/", "iso8859-"))
    try:
        return message.decode(codec, "replace" if codec == "cp1252" else "strict")
    except LookupError, ValueError:
        text = f"A message cannot be decoded in its character set (MSH-18), {quote(name)}: export it as UTF-8."
        raise FileImportError("malformed", text) from None


def unescape(text: str) -> str:
    """Resolve escape sequences and the explicit null, `""`."""
    text = re.sub(r"\\([^\\]*)\\", _resolve_escape, text) if "\\" in text else text
    return "" if text == '""' else text.strip()


def _resolve_escape(match: re.Match[str]) -> str:
    if re.fullmatch("X(?:[0-9A-Fa-f]{2})+", match[1]):
        return bytes.fromhex(match[1][1:]).decode(errors="replace")
    return _ESCAPES.get(match[1], " ")


def get_components(field: str, count: int) -> list[str]:
    """Return the first `count` components of the field's first repetition."""
    return (field.partition("~")[0].split("^") + [""] * count)[:count]


class _BatchState:
    """Compares the headers and trailers of a batch with the messages between them."""

    def __init__(self) -> None:
        self.open_headers: set[str] = set()
        self._counts = {"BTS": 0, "FTS": 0}
        self._message_count = 0

    def open(self, kind: str) -> None:
        if kind == "MSH":
            self._counts["BTS"] += 1
            self._message_count += 1
            return
        self.open_headers.add(kind)
        self._counts = {"BTS": 0, "FTS": self._counts["FTS"] + 1 if kind == "BHS" else 0}

    def close(self, kind: str, declared_count: str, number: int) -> None:
        self.open_headers -= {"BHS"} if kind == "BTS" else {"BHS", "FHS"}
        # A file may hold one batch without a BHS.
        count, noun = (self._counts[kind], "messages") if kind == "BTS" else (max(self._counts[kind], 1), "batches")
        self._counts["BTS"] = 0
        expected_count = int(declared_count[:12]) if declared_count.isdecimal() else 0
        # Some senders count messages in FTS-1.
        if expected_count > count and (kind == "BTS" or expected_count != self._message_count):
            message = f"The batch ending at segment {number} has {count} of its {expected_count} {noun}."
            raise FileImportError("malformed", f"{message} Export it again, or remove its {kind} segment.")


class SegmentReader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._batch = _BatchState()
        self._has_continuation = False

    def __iter__(self) -> Iterator[tuple[int, Segment]]:
        separator, translation, previous_kind = "|", None, "NTE"
        lines = enumerate(filter(None, map(str.strip, self._text.split("\n"), repeat(_FRAMING))), 1)
        for number, line in self._join_continuations(lines) if "\nADD" in self._text else lines:
            kind = line[:3]
            if kind in _HEADERS and len(line) > 8:
                separator, characters = line[3], line[4:8]
                is_standard = characters == _STANDARD_ENCODING_CHARACTERS
                translation = None if is_standard else str.maketrans(characters, _STANDARD_ENCODING_CHARACTERS)
                self._batch.open(kind)
            if line[3:4] != separator and len(line) > 3:
                if separator in line and (previous_kind in ("OBX", "SPM") or f"OBX{separator}" in line):
                    message = (
                        f"Segment {number} does not begin with a segment name: export the file without line wrapping."
                    )
                    raise FileImportError("malformed", message)
                continue
            previous_kind = kind
            if kind in _PARSED_SEGMENTS:
                segment = (line.translate(translation) if translation else line).split(separator)
                if kind == "MSH":
                    segment.insert(1, separator)
                    self._has_continuation = False
                segment += EMPTY_SEGMENT[len(segment) :]
                yield number, segment
            elif kind in ("BTS", "FTS"):
                self._batch.close(kind, line[4:].partition(separator)[0], number)
            elif kind == "DSC":
                self._has_continuation = bool(line[4:].strip(separator))

    @staticmethod
    def _join_continuations(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
        """Yield `lines`, with each ADD segment appended to the segment that it continues."""
        start, parts = 0, list[str]()
        for number, line in lines:
            if line.startswith("ADD") and not line[3:4].isalnum():
                parts.append(line[4:])
                continue
            if parts:
                yield start, "".join(parts)
            start, parts = number, [line]
        yield start, "".join(parts)

    def check_completeness(self, has_incomplete_result: bool, context: ReadContext) -> bool:
        """Add a doubt if the file appears truncated. Return whether its last message must be discarded."""
        is_terminated = self._text.rstrip(" \t\x1a").endswith(("\n", "\x1c"))
        if self._batch.open_headers:
            cause = "The batch has a header (FHS or BHS) but no trailer"
        elif self._has_continuation:
            cause = "The last message has a continuation pointer (DSC)"
        elif has_incomplete_result and not is_terminated:
            cause = "The last OBX segment ends before its result status"
        else:
            return False
        # A file with FHS and no FTS has still ended cleanly if its last batch was closed.
        is_cut = not is_terminated and not self._text.rstrip().rpartition("\n")[2].startswith("BTS")
        note = f"{cause}, so the file may be truncated.{' Its last message was left out.' * is_cut}"
        label = "Count the complete messages" if is_cut else "Count the messages that are present"
        context.add_doubt(FileImportError("truncated_feed", f"{note} Export it again."), note, label)
        return is_cut
