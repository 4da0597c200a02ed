"""Decodes a text file to UTF-8."""

from bs4.dammit import UnicodeDammit


def convert_to_utf8(content: bytes) -> bytes:
    """Return UTF-8 with LF line ends, and without the NULs that pad fixed-width exports."""
    # A byte-order mark takes precedence, then the first encoding that decodes. Statistical detectors garble UTF-8.
    if not content.isascii():
        content = (UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or "").encode()
    content = content.replace(b"\0", b"") if b"\0" in content else content
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content
