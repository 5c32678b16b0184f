"""Gramask makes a language model's output obey a schema.

`gramask.hosted` serves models behind an API. `gramask.transformers` needs torch, so import it by name.
"""

from . import _native, hosted
from .batch import Batch, Draft, Picks, SavedSequence, SlotStatus, Spans
from .cache import Cache, CacheStatistics
from .errors import GramaskError, Status
from .grammar import (
    CompileWarning,
    Grammar,
    compile,
    compile_choices,
    compile_gbnf,
    compile_json_schema,
    compile_lark,
    compile_regex,
    compile_structural_tag,
)
from .matcher import Matcher, fill_bitmasks
from .options import CompileOptions, Schema
from .validation import Finding, Outcome, Result, strict_check, strict_rewrite, validate
from .vocabulary import Vocabulary

__version__ = _native.decode(_native.library.gm_version())

__all__ = [
    "Batch",
    "Cache",
    "CacheStatistics",
    "CompileOptions",
    "CompileWarning",
    "Draft",
    "Finding",
    "GramaskError",
    "Grammar",
    "Matcher",
    "Outcome",
    "Picks",
    "Result",
    "SavedSequence",
    "Schema",
    "SlotStatus",
    "Spans",
    "Status",
    "Vocabulary",
    "compile",
    "compile_choices",
    "compile_gbnf",
    "compile_json_schema",
    "compile_lark",
    "compile_regex",
    "compile_structural_tag",
    "fill_bitmasks",
    "hosted",
    "strict_check",
    "strict_rewrite",
    "validate",
]
