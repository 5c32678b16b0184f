"""Types that Pydantic reads, each with ordinary JSON values and then, after NOT, values that it refuses."""

import collections
import dataclasses
import enum
import ipaddress
import pathlib
import re
import uuid
import zoneinfo
from collections.abc import Hashable, Sequence
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, Literal, NamedTuple, NewType

import pydantic as p
from typing_extensions import NotRequired, TypeAliasType, TypedDict

NOT = object()
INDIA = timezone(timedelta(hours=5, minutes=30))


def field(annotation, **constraints):
    return Annotated[annotation, p.Field(**constraints)]


def model(config=None, **fields):
    definitions = {name: (annotation, ...) for name, annotation in fields.items()}
    return p.create_model("Model", __config__=p.ConfigDict(**config or {}), **definitions)


def regex(pattern):
    return field(str, pattern=pattern)


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 10


class Mixed(enum.Enum):
    ONE = 1
    HALF = 0.5
    NAME = "né"
    DAY = date(2020, 1, 1)


class Point(NamedTuple):
    x: int
    y: float = 0.0


@dataclasses.dataclass
class Visit:
    at: p.NaiveDatetime
    note: str = ""
    seen: bool = dataclasses.field(default=False, init=False)


class Film(TypedDict):
    title: str
    year: NotRequired[p.PositiveInt]


class Bike(p.BaseModel):
    mode: Literal["bike"] = "bike"
    gears: int = 1


class Van(p.BaseModel):
    mode: Literal["van"] = "van"


class Node(p.BaseModel):
    ranks: dict[Level, Level] = {}
    links: list["Node"] = []


Price = TypeAliasType("Price", field(Decimal, max_digits=4, decimal_places=2))
Host = TypeAliasType("Host", p.IPvAnyAddress)
NOON = datetime(2030, 6, 15, 12)

NUMBERS = {
    "int": (int, 0, -5, 10**20, NOT, 1.5),
    "bounded int": (field(int, gt=-3, le=70, multiple_of=7), 0, 70, NOT, -7, 8),
    "float": (float, 0.1, -2, 1e300, NOT, "x"),
    "finite float": (p.FiniteFloat, 1e300, NOT, Decimal("1e999")),
    "positive float": (p.PositiveFloat, 0.001, 5, 1e-07, NOT, 0, Decimal("1e-400")),
    "open range": (field(float, gt=0, lt=1), 0.5, 0.30000000000000004, NOT, Decimal("0." + "9" * 20)),
    "float step": (field(float, multiple_of=0.1), 0.3, 1234.5, NOT, 0.35, 123456789.1),
    "binary step": (field(float, multiple_of=1.5, ge=0), 3, 4.5e9, NOT, 1),
    "bound on a union": (field(int | float, gt=1, lt=3), 2, 1.5, NOT, 1, 3.5),
    "Decimal": (Decimal, "1.50", 2, -0.25, "1E+3", NOT, "twelve", ""),
    "Decimal digits": (Price, "12.34", "-0.50", 99.99, 0, "7", NOT, 123.456, "123.456", "100", 1.234),
    "Decimal range": (field(Decimal, ge=0, le=10), "9.99", "10", 10, "0", NOT, "99", "-1", 10.5),
    "positive Decimal": (field(Decimal, gt=0), "0.01", 1e30, NOT, "0", Decimal("1e-400")),
    "Decimal open range": (field(Decimal, gt=Decimal("0.1"), lt=2), "0.11", 1.5, NOT, "0.1", "2.0"),
    "Decimal max_digits": (field(Decimal, max_digits=3), "0.001", "12.3", 999, "0", NOT, "1000", "1.234"),
    "Decimal places": (field(Decimal, decimal_places=1), "123456.5", 3, NOT, "0.25"),
    "Decimal all places": (field(Decimal, max_digits=2, decimal_places=2), "0.25", "0.00", NOT, "0", 1),
    "Decimal wide": (field(Decimal, max_digits=20, decimal_places=2), "9" * 18 + ".99", 5.25, NOT, 10**18),
    "Decimal step": (field(Decimal, multiple_of=Decimal("0.05"), gt=0), "1.15", 2, NOT, "1.16", "0"),
    "Fraction range": (field(Fraction, gt=0, le=Fraction(1, 3)), 0.25, "0.3", NOT, "0.34", 0),
    "Fraction": (Fraction, "1/3", "-2", 0.5, NOT, "1/0", "half"),
    "complex": (complex, "1+2j", "-1.5j", "3", NOT, "1+"),
    "ByteSize": (p.ByteSize, 1024, "1.5 GiB", "10MB", NOT, "10 apples", -1),
    "Json of a number": (p.Json[p.PositiveInt], "12", NOT, "0", "x"),
}

TIMES = {
    "date": (date, "2024-02-29", NOT, "2023-02-29", "0000-01-01"),
    "date range": (
        field(date, gt=date(2019, 12, 30), le=date(2024, 3, 1)),
        *("2019-12-31", "2024-02-29", "2024-03-01", NOT, "2019-12-30", "2024-03-02", "2021-02-30"),
    ),
    "PastDate": (p.PastDate, "1999-12-31", NOT, "2999-01-01"),
    "FutureDate": (p.FutureDate, "2999-01-01", NOT, "1999-12-31"),
    "datetime": (datetime, "2031-03-09T17:05:00", "2031-03-09T17:05:00.25Z", "2031-03-09 17:05+01:00"),
    "NaiveDatetime": (p.NaiveDatetime, "2031-03-09T17:05:00", NOT, "2031-03-09T17:05:00Z"),
    "AwareDatetime": (p.AwareDatetime, "2031-03-09T17:05:00-08:00", NOT, "2031-03-09T17:05:00"),
    "PastDatetime": (p.PastDatetime, "1999-12-31T23:59:59+02:00", NOT, "2999-01-01T00:00:00"),
    "FutureDatetime": (p.FutureDatetime, "2999-01-01T00:00:00Z", NOT, "1999-12-31T23:59:59Z"),
    "naive bounds": (
        field(datetime, gt=NOON, le=NOON + timedelta(seconds=3)),
        *(
            "2030-06-15T12:00:00.5",
            "2030-06-15T12:00:03Z",
            NOT,
            "2030-06-15T12:00:00",
            "2030-06-15T12:00:03.1",
        ),
    ),
    "aware bounds": (
        field(datetime, ge=NOON.replace(tzinfo=INDIA), lt=datetime(2030, 6, 19, tzinfo=timezone.utc)),
        *("2030-06-15T06:30:00Z", "2030-06-15T12:00:00+05:30", "2030-06-17T00:00:00-08:00"),
        *(NOT, "2030-06-15T06:29:59Z", "2030-06-18T23:00:00-08:00"),
    ),
    "time": (time, "08:30", "08:30:00", "23:59:59.5Z", NOT, "24:00:00"),
    "time range": (field(time, ge=time(9), lt=time(17, 30)), "09:00:00", "17:29:59.9", NOT, "17:30:00"),
    "aware time bound": (field(time, ge=time(9, tzinfo=INDIA)), "09:00:00+05:30", NOT, "09:00:00+06:00"),
    "timedelta": (timedelta, "PT1.5S", "-P1DT2H", "P1Y35D", "PT1H5S", "P2W", NOT, "P", "PT9999999999S"),
    "timedelta range": (
        field(timedelta, gt=timedelta(0), le=timedelta(days=2, hours=1)),
        *("PT0.5S", "PT90M", "P2DT1H", "P1DT23H59M59S", "PT49H", NOT, "PT0S", "P2DT1H1S", "-PT1S", "P1M"),
    ),
    "negative timedelta": (
        field(timedelta, ge=timedelta(minutes=-5), lt=timedelta(seconds=1)),
        *("-PT5M", "PT0S", "-PT0.5S", NOT, "-PT5M1S", "PT1S"),
    ),
    "ZoneInfo": (zoneinfo.ZoneInfo, "Europe/Oslo", NOT, "Mars/Olympus"),
}

NETWORK = {
    "HttpUrl": (
        p.HttpUrl,
        *(
            "https://example.com",
            "http://u:p@10.0.0.1:8080/a%20b?c=d&e[]=1#f",
            "http://[::1]/",
            "https://ü.de/é",
        ),
        *(NOT, "mailto:a@b.c", "http://", "http://a.1", "http://a:65536", "http://xn--a.b"),
    ),
    "AnyUrl": (
        p.AnyUrl,
        "mailto:a@b.c",
        "s3://bucket/key",
        "file:///etc",
        "sqlite:///a.db",
        NOT,
        "a b",
        "http:",
    ),
    "short URL": (
        Annotated[p.AnyUrl, p.UrlConstraints(max_length=24, host_required=True)],
        "a://b",
        NOT,
        "a:b",
    ),
    "strict URL": (model({"strict": True}, url=p.AnyHttpUrl), {"url": "http://a.b/c?d"}),
    "URL with a length": (field(p.HttpUrl, max_length=16), "http://a.b/c?d", NOT, "http://a.b/éé"),
    "FileUrl": (p.FileUrl, "file:///a/b.txt", NOT, "http://a.b"),
    "FtpUrl": (p.FtpUrl, "ftp://a.b/c", NOT, "http://a.b"),
    "WebsocketUrl": (p.WebsocketUrl, "wss://a.b/c", NOT, "http://a.b"),
    "PostgresDsn": (p.PostgresDsn, "postgresql+asyncpg://u:p@a:5432,b/db", NOT, "postgres:///db"),
    "CockroachDsn": (p.CockroachDsn, "cockroachdb://u@a/db"),
    "AmqpDsn": (p.AmqpDsn, "amqp://guest:guest@a:5672/"),
    "RedisDsn": (p.RedisDsn, "redis://:p@localhost:6379/0", NOT, "http://a"),
    "MongoDsn": (p.MongoDsn, "mongodb+srv://u:p@a.b/db?w=1"),
    "KafkaDsn": (p.KafkaDsn, "kafka://a:9092"),
    "NatsDsn": (p.NatsDsn, "nats://a:4222,b:4222"),
    "MySQLDsn": (p.MySQLDsn, "mysql+pymysql://u:p@a/db"),
    "MariaDBDsn": (p.MariaDBDsn, "mariadb://u:p@a/db"),
    "ClickHouseDsn": (p.ClickHouseDsn, "clickhouse+native://u:p@a:9000/db"),
    "SnowflakeDsn": (p.SnowflakeDsn, "snowflake://u:p@account/db"),
    "EmailStr": (p.EmailStr, "a.b+c@mail.example.org", "josé@b.es", NOT, "a@b", "a@b.test", "a@[1.2.3.4]"),
    "NameEmail": (p.NameEmail, "Zoë Day <z@b.org>", '"Day, Z." <z@b.org>', "z@b.org", NOT, "Zoë"),
    "IPv4Address": (ipaddress.IPv4Address, "10.0.0.1", NOT, "10.0.0.01"),
    "IPv6Address": (ipaddress.IPv6Address, "2001:db8::1", NOT, "hello"),
    "IPvAnyAddress": (p.IPvAnyAddress, "10.0.0.1", "::1", "::ffff:1.2.3.4", NOT, "hello"),
    "IPv4Network": (ipaddress.IPv4Network, "172.16.0.0/12", "0.0.0.0/0", NOT, "hello", "10.0.0.1/24"),
    "IPv6Network": (ipaddress.IPv6Network, "2001:db8::/32", "fe80::/10", "::1/128", NOT, "fe81::/10"),
    "IPvAnyNetwork": (p.IPvAnyNetwork, "10.0.0.0/8", "::/0", NOT, "10.0.0.0/33"),
    "IPv4Interface": (ipaddress.IPv4Interface, "10.0.0.1/24", NOT, "::1/64"),
    "IPv6Interface": (ipaddress.IPv6Interface, "::1/64", NOT, "::1/129"),
    "IPvAnyInterface": (p.IPvAnyInterface, "10.0.0.1/24", "::1/64", NOT, "hello"),
    "named twice": (tuple[Host, Host], ["::1", "1.2.3.4"], NOT, ["::1", "x"]),
}

UUID_V4 = "c9bf9e57-1685-4c89-bafb-ff5af830be8a"
STRINGS = {
    "str": (str, "", 'a "b"\n😀', NOT, 1),
    "word": (regex(r"^\w+$"), "Zoë", "名前_1", NOT, "a b"),
    "no word": (regex(r"^\W+$"), "!? €", NOT, "ë"),
    "digits": (regex(r"^\d{2}\D\s\S$"), "1٣x\x85y", NOT, "12٣ y", "12x\ufeffy"),
    "classes": (regex(r"^[\w.-]+[^\W\d][^\s,][\W_]$"), "é-.ßx_", NOT, "a1x_", "aa,_", "aaxé"),
    "properties": (regex(r"^\p{Lu}\PL[^\p{Ll}]$"), "É1A", NOT, "É1é"),
    "boundaries": (regex(r"^.?\bcat\B.$"), " caté", "cats", NOT, "écats", "cat!"),
    "flags": (regex(r"(?ix) ^ [a-c ] (?-i: d ) (?-u:\w) . $ # why"), "Bd_\r", NOT, " d_x", "bD_x", "bdéx"),
    "lines": (regex(r"(?m)^a$"), "b\na", NOT, "b\ra"),
    "counted words": (regex(r"^\w{1,8}@\w{1,16}$"), "zoë@b", NOT, "@b"),
    "compiled": (regex(re.compile(r"^(?!.*x)[]\w]\W\s$", re.IGNORECASE)), "²!\x1c", "]! ", NOT, "X! ", "aé "),
    "compiled ASCII": (regex(re.compile(r"^\w\W$", re.ASCII)), "aé", NOT, "é!"),
    "Python's engine": (
        model({"regex_engine": "python-re"}, a=regex(r"^\w(?<!b)$")),
        {"a": "²"},
        NOT,
        {"a": "b"},
    ),
    "stripped": (p.constr(strip_whitespace=True, min_length=2, to_upper=True), "a b", NOT, " a "),
    "stripped by config": (
        model({"str_strip_whitespace": True, "str_max_length": 3}, a=regex("^[a ]{2,}$")),
        *({"a": "a a"}, NOT, {"a": "a "}, {"a": "aaaa"}),
    ),
    "bytes": (field(bytes, min_length=1, max_length=4), "abcd", "éé", NOT, "ééé", ""),
    "base64 bytes": (
        model({"val_json_bytes": "base64"}, a=field(bytes, min_length=1, max_length=4)),
        *({"a": "YQ=="}, {"a": "-_-_YQ=="}, NOT, {"a": "YWFhYWE="}, {"a": "!"}),
    ),
    "hex bytes": (model({"val_json_bytes": "hex"}, a=bytes), {"a": "00fF"}, NOT, {"a": "0"}),
    "Base64Bytes": (p.Base64Bytes, "/w==", "", NOT, "YQ"),
    "Base64UrlBytes": (p.Base64UrlBytes, "_w==", NOT, "YQ"),
    "Base64Str": (p.Base64Str, "aGVsbG8=", "YQ==", "Wm/Dqw==", "5ZCN8J+YgA==", NOT, "/w==", "7aCA", "ww=="),
    "Base64UrlStr": (p.Base64UrlStr, "Pz8_", NOT, "_w=="),
    "SecretStr": (field(p.SecretStr, min_length=3), "abc", NOT, "ab"),
    "SecretBytes": (field(p.SecretBytes, max_length=3), "abc", NOT, "éé"),
    "Path": (pathlib.Path, "/a/b c.txt", NOT, 1),
    "Pattern": (re.Pattern, "^a+[a-z]$", NOT, "("),
    "UUID": (uuid.UUID, UUID_V4, NOT, "c9bf"),
    "UUID4": (p.UUID4, UUID_V4, NOT, UUID_V4.replace("-4", "-1")),
    **{
        f"UUID{n}": (getattr(p, f"UUID{n}"), UUID_V4.replace("-4", f"-{n}"), NOT, UUID_V4)
        for n in (1, 3, 5, 7)
    },
}

KEYS = {
    "str": (dict[str, int], {"a b": 1}),
    "int": (dict[int, int], {"-12": 1}, NOT, {"a": 1}, {"1.5": 1}),
    "bounded int": (dict[field(int, ge=1, le=12), int], {"12": 1, "1": 2}, NOT, {"13": 1}),
    "bool": (dict[bool, int], {"true": 1, "false": 0}, NOT, {"maybe": 1}),
    "float": (dict[float, int], {"1.5": 1, "1e+30": 1}, NOT, {"maybe": 1}),
    "Decimal": (dict[Price, int], {"1.50": 1}, NOT, {"1.505": 1}),
    "pattern": (dict[regex("^a+$"), int], {"aa": 1}, NOT, {"b": 1}),
    "length": (dict[field(str, max_length=2), Any], {"aa": 1}, NOT, {"abc": 1}),
    "date": (dict[date, int], {"2024-02-29": 1}, NOT, {"x": 1}),
    "datetime": (dict[p.NaiveDatetime, int], {"2024-02-29T00:00:00": 1}, NOT, {"x": 1}),
    "UUID": (dict[p.UUID4, int], {UUID_V4: 1}, NOT, {"x": 1}),
    "address": (dict[p.IPvAnyAddress, int], {"::1": 1}, NOT, {"x": 1}),
    "IntEnum": (dict[Level, int], {"10": 1}, NOT, {"2": 1}),
    "mixed Enum": (dict[Mixed, int], {"né": 1}, NOT, {"1": 1}),
    "Literal": (dict[Literal["a", 2], int], {"a": 1}, NOT, {"b": 1}),
    "union": (dict[bool | date | None, int], {"true": 1, "2024-02-29": 1}, NOT, {"null": 1}),
    "tuple": (dict[tuple[int, int], int], {}, NOT, {"1,2": 1}),
    "Counter": (collections.Counter[int], {"1": 2}, NOT, {"a": 1}),
    "OrderedDict": (collections.OrderedDict[bool, int], {"true": 2}, NOT, {"a": 1}),
    "defaultdict": (collections.defaultdict[int, list[int]], {"1": [2]}, NOT, {"a": []}),
}

STRUCTURES = {
    "Any": (Any, None, [{"a": 1.5}]),
    "JsonValue": (p.JsonValue, {"a": [1, None]}),
    "Hashable": (Hashable, 1, "a", NOT, [1]),
    "enums": (tuple[Level, Mixed, Literal[True, None, "a"]], [10, 0.5, None], NOT, [2, 1, "a"]),
    "NewType": (NewType("Id", p.PositiveInt), 1, NOT, 0),
    "optional": (p.NaiveDatetime | None, None, "2031-03-09T17:05:00", NOT, "x"),
    "list of models": (list[Bike], [{"mode": "bike", "gears": 3}], NOT, [{"gears": "x"}]),
    "bounded list": (field(list[bool], min_length=1, max_length=2), [True], NOT, []),
    "tuples": (tuple[tuple[()], tuple[int, ...], Point], [[], [1, 2], [1, 2.5]], NOT, [[1], [], [1]]),
    "sets": (tuple[set[int], frozenset[float], set[Any]], [[1, 2], [0.5], ["a"]], NOT, [[], [], [[1]]]),
    "bounded set": (field(set[Level], min_length=2), [10, 1], NOT, [1, 1]),
    "length on a union": (field(str | list[int], min_length=2), "ab", [1, 2], NOT, "a", [1]),
    "deque": (field(collections.deque[int], max_length=2), [1, 2], NOT, [1, 2, 3]),
    "Sequence": (field(Sequence[int], min_length=1), [1], NOT, []),
    "dataclass": (Visit, {"at": "2031-03-09T17:05:00", "note": "é"}, NOT, {"note": ""}),
    "TypedDict": (Film, {"title": "a"}, {"title": "a", "year": 1}, NOT, {"title": "a", "year": 0}),
    "RootModel": (p.RootModel[list[Price]], ["1.25"], NOT, ["1.255"]),
    "recursive": (Node, {"ranks": {"1": 10}, "links": [{}]}, NOT, {"links": [{"ranks": {"2": 1}}]}),
    "tagged union": (field(Bike | Van, discriminator="mode"), {"mode": "van"}, NOT, {"gears": 3}),
    "aliases": (
        model(a=field(int, alias="A"), b=field(int, validation_alias=p.AliasChoices("x", "y"))),
        *({"A": 1, "x": 2}, NOT, {"a": 1, "b": 2}),
    ),
    "alias paths": (
        model(
            {"extra": "forbid"},
            a=field(int, validation_alias=p.AliasPath("n", "list", 1)),
            b=field(bool, validation_alias=p.AliasPath("n", "b")),
            c=field(int, validation_alias=p.AliasPath("last", -1)),
        ),
        *({"n": {"list": [0, 1], "b": True}, "last": [1]}, NOT, {"a": 1, "b": True, "c": 1}),
    ),
    "strict": (
        model(
            {"strict": True}, a=int, b=float, c=timedelta, d=Price, e=Level, f=ipaddress.IPv4Network, g=time
        ),
        {"a": 1, "b": 2, "c": "PT1S", "d": "1.5", "e": 1, "f": "10.0.0.0/8", "g": "08:30:00"},
    ),
    "strict keys": (
        model({"strict": True}, a=dict[int, bool], b=dict[bool, date]),
        {"a": {"1": True}, "b": {}},
    ),
}

TYPES = NUMBERS | TIMES | NETWORK | STRINGS | {f"{name} keys": row for name, row in KEYS.items()} | STRUCTURES
