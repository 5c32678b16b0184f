"""URLs, mail addresses and IP addresses, in the forms that Pydantic's parsers all take."""

import re
from collections.abc import Callable
from typing import Any

from .keywords import Json, any_of, either, matching
from .ranges import integers

_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IPV4 = rf"(?:{_OCTET}\.){{3}}{_OCTET}"
_GROUP = "[0-9A-Fa-f]{1,4}"


def _groups(least: int, most: int) -> str:
    return f"(?:{_GROUP}(?::{_GROUP}){{{max(least - 1, 0)},{most - 1}}}){'?' * (least == 0)}" if most else ""


_IPV6 = either(_groups(8, 8), *(f"{_groups(n, n)}::{_groups(0, 7 - n)}" for n in range(8)))
_ANY_IPV6 = either(_IPV6, f"::(?:ffff:)?{_IPV4}")


def _ipv4_network() -> str:
    """The bits past the prefix are 0: so are some low bits of one octet, and all the octets after it."""
    ways = [_IPV4]
    for before in range(4):
        for zeros in range(9):
            octet = either(*map(str, range(0, 256, 2**zeros)))
            prefix = integers(8 * before + 8 - zeros, 32)
            ways.append(rf"(?:{_OCTET}\.){{{before}}}{octet}(?:\.0){{{3 - before}}}/{prefix}")
    return either(*ways)


def _ipv6_network() -> str:
    """With a prefix under 128, the address ends in ::."""
    ways = [f"{_ANY_IPV6}(?:/128)?", f"::/{integers(0, 128)}"]
    for zeros in range(16):
        digit = ("[0-9A-Fa-f]", "[02468ACEace]", "[048Cc]", "[08]")[zeros % 4]
        last = f"(?:0|[0-9A-Fa-f]{{0,{3 - zeros // 4}}}{digit}{'0' * (zeros // 4)})"
        ways += [f"(?:{_GROUP}:){{{n}}}{last}::/{integers(16 * n + 16 - zeros, 128)}" for n in range(7)]
    return either(*ways)


def _ipv4_interface() -> str:
    return f"{_IPV4}(?:/{integers(0, 32)})?"


def _ipv6_interface() -> str:
    return f"{_ANY_IPV6}(?:/{integers(0, 128)})?"


_LETTERS = "à-öø-ÿα-ωа-яぁ-ゖァ-ヺ一-龥가-힣"  # those that a host name keeps as they are
_RESERVED = "(?ai:arpa|invalid|local|localhost|onion|test)"


def _mailbox(letters: str) -> str:
    atom = rf"[\w!#$%&'*+/=?^`{{|}}~\-{letters}]+"
    label = r"(?![^.]{2}--)(?:[A-Za-z0-9][A-Za-z0-9\-]{0,61})?"
    top = rf"(?!{_RESERVED}(?![\w\-]))[A-Za-z]{{1,24}}"
    return rf"{atom}(?:\.{atom})*@(?:{label}[A-Za-z0-9]\.)+{top}"


def _email(named: bool) -> Json:
    """An address has at most 254 bytes, and a letter of Latin-1 takes two."""
    name = r"[\wÀ-ÖØ-öø-ÿ'\-]+"
    display = rf'(?:{name}(?: {name})*|"[\wÀ-ÖØ-öø-ÿ\'\-., ]+") <'
    mailbox = _mailbox("À-ÖØ-öø-ÿ")
    return matching("(?=.{1,127}$)" + (either(mailbox, f"{display}{mailbox}>") if named else mailbox))


# By the format that Pydantic's own schema gives.
FORMATS: dict[str, Callable[[], Json]] = {
    "ipv4network": lambda: matching(_ipv4_network()),
    "ipv6network": lambda: matching(_ipv6_network()),
    "ipv4interface": lambda: matching(_ipv4_interface()),
    "ipv6interface": lambda: matching(_ipv6_interface()),
    "ipvanyaddress": lambda: matching(either(_IPV4, _ANY_IPV6)),
    "ipvanynetwork": lambda: matching(either(_ipv4_network(), _ipv6_network())),
    "ipvanyinterface": lambda: matching(either(_ipv4_interface(), _ipv6_interface())),
    "email": lambda: _email(named=False),
    "name-email": lambda: _email(named=True),
}

# In a core schema: a bound on the URL as Pydantic writes it back, which is what Field(max_length=...) checks.
WRITTEN_LENGTH = "written_length"
# The schemes whose hosts the WHATWG URL standard parses as domain names.
_SPECIAL = ("http", "https", "ws", "wss", "ftp", "file")


def _url(schema: Any, strict: bool, unicode: bool) -> str:
    def run(more: str) -> str:
        wide = r"\xA0-\uD7FF" * unicode
        return rf"(?:[\w.~!$&'()*+;=\-{more}{wide}]|%[0-9A-Fa-f]{{2}})*"

    letters = _LETTERS * unicode
    # A last label that is a number makes the host an IP address, and xn-- marks one that has to decode.
    label = rf"(?![Xx][Nn]--)[\w\-{letters}]+"
    host = either(rf"(?:{label}\.)*(?=[A-Za-z{letters}]){label}", _IPV4, rf"\[{_IPV6}\]")
    server = f"{host}(?::{integers(0, 65535)})?"
    authority = ("" if strict else f"(?:(?!:?@){run(':')}@)?") + server
    if schema["type"] == "multi-host-url":
        authority += f"(?:,{server})*"
    brackets = "" if strict else r"\[\]"
    tail = rf"(?:\?{run(',:@/?' + brackets)})?(?:#{run(',:@/?')})?"
    path = f"(?:/{run(',:@/')})?"

    schemes = schema.get("allowed_schemes") or ()
    listed = [name for name in _SPECIAL if name in schemes or not schemes]
    other = either(*(re.escape(name) for name in schemes if name not in _SPECIAL))
    if not schemes:
        other = rf"(?!{either(*_SPECIAL)}:)[a-z][a-z0-9+.\-]*"
    ways = [f"{either(other, *(name for name in listed if name != 'file'))}://{authority}{path}"]
    if not schema.get("host_required"):
        ways += [f"file:///{run(',:@/')}"] if "file" in listed else []
        if not schema.get("default_port") or schema.get("default_host"):
            ways.append(f"{other}://{path}")
        if not any(schema.get(f"default_{part}") for part in ("host", "port")):
            ways.append(f"{other}:(?!//){run(',:@/')}")
    return either(*ways) + tail


def url_schema(schema: Any, strict: bool) -> Json:
    """The greatest length counts bytes, and these letters take up to three."""
    if most := schema.get(WRITTEN_LENGTH):  # so nothing that gets escaped, and room for what gets added
        added = sum(len(str(value)) + 1 for key, value in schema.items() if key.startswith("default_")) + 1
        most = max(min(most - added, schema.get("max_length", most)), 0)
        return matching(_url(schema, strict=True, unicode=False), f"[^']{{0,{most}}}")
    if not (most := schema.get("max_length")):
        return matching(_url(schema, strict, unicode=True))
    lengths = ((False, most), (True, most // 3))
    return any_of([matching(_url(schema, strict, wide)) | {"maxLength": n} for wide, n in lengths])
