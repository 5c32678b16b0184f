"""The environment variables that every adapter obeys."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from ..grammar import compile_regex
from ..options import CompileOptions


@dataclass(frozen=True)
class Settings:
    on_device: bool = False
    close_in_budget: bool = False
    cache_bytes: int = 256 << 20
    options: CompileOptions = field(default_factory=CompileOptions)


def _one_of(environment: Mapping[str, str], name: str, *values: str) -> str:
    value = environment.get(name) or values[0]
    if value not in values:
        raise ValueError(f"{name} is one of {', '.join(values)}, not {value!r}")
    return value


def _cache_bytes(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ValueError(f"GRAMASK_CACHE_MIB is a whole number above 0, not {text!r}")
    return int(text) << 20


def _options(text: str) -> CompileOptions:
    try:
        options: CompileOptions = json.loads(text)
        compile_regex("", **options)
    except Exception as error:
        raise ValueError(f"GRAMASK_OPTIONS is not a JSON object of compile options: {error}") from None
    return options


def read_settings(environment: Mapping[str, str] = os.environ) -> Settings | None:
    """None where Gramask is switched off. A bad value raises ValueError, which should stop the engine."""
    backend = _one_of(environment, "GRAMASK_BACKEND", "off", "host", "device")
    if backend == "off":
        return None
    return Settings(
        on_device=backend == "device",
        close_in_budget=_one_of(environment, "GRAMASK_CLOSE_IN_BUDGET", "0", "1") == "1",
        cache_bytes=_cache_bytes(environment.get("GRAMASK_CACHE_MIB") or str(Settings.cache_bytes >> 20)),
        options=_options(environment.get("GRAMASK_OPTIONS") or "{}"),
    )


def require_version(engine: str, installed: str, supported: str) -> None:
    """`supported` is a series, such as "0.36". An adapter leans on internals that change between series."""
    if installed.split(".")[:2] != supported.split("."):
        raise RuntimeError(
            f"Gramask supports {engine} {supported}.x, and {installed} is installed. "
            f"Install a supported version, or unset GRAMASK_BACKEND to use {engine}'s own backends."
        )
