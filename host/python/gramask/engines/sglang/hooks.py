"""Where the plugin enters SGLang's scheduler, through its registry of hooks."""

import dataclasses
import functools
import pkgutil
from typing import Any

from sglang.srt.plugins.hook_registry import HookRegistry, HookType

from ..settings import Settings

_CONSTRAINED = "sglang.srt.constrained"
_BASE = f"{_CONSTRAINED}.base_grammar_backend"
_MANAGER = f"{_CONSTRAINED}.grammar_manager.GrammarManager"
# Their masks are packed as Gramask's are, so that their requests can share a batch with its own.
_PARTNERS = ("xgrammar", "llguidance")


def _hook(target: str, function: Any, kind: Any = HookType.AFTER) -> None:
    pkgutil.resolve_name(target)  # The registry would only log a target that is missing.
    HookRegistry.register(target, function, kind)


def install(settings: Settings) -> None:
    _hook(f"{_BASE}.create_grammar_backend", functools.partial(_take_over, settings))


def _take_over(
    settings: Settings, own: Any, _arguments: Any, tokenizer: Any, width: int, stops: Any = None, **_: Any
) -> Any:
    """Puts Gramask ahead of SGLang's backend, and inside the wrapper that waits for the end of reasoning."""
    from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarBackend
    from sglang.srt.runtime_context import get_exec, get_serving

    from .backend import Backend
    from .sequence import logger

    partner, serving = get_exec().kernel.grammar_backend, get_serving()
    if own is None or partner not in _PARTNERS:
        raise ValueError(
            f"Gramask needs --grammar-backend {' or '.join(_PARTNERS)} for the grammars that it refuses, "
            f"and it is {partner}. Change that, or unset GRAMASK_BACKEND."
        )
    if serving.constrained_json_whitespace_pattern and partner == "llguidance":
        raise ValueError(
            "Gramask can't follow --constrained-json-whitespace-pattern. "
            "Set whitespace or max_whitespace in GRAMASK_OPTIONS instead."
        )
    compact = serving.constrained_json_disable_any_whitespace
    if (longest := serving.constrained_json_max_whitespace_cnt) is not None:
        compact |= longest == 0
        settings = dataclasses.replace(settings, options={**settings.options, "max_whitespace": longest})

    has_wrapper = isinstance(own, ReasonerGrammarBackend)
    backend = Backend(own.grammar_backend if has_wrapper else own, settings, tokenizer, width, stops, compact)
    _hook_scheduler()
    logger.info("Gramask serves structured outputs, with masks made on the host.")
    if not has_wrapper:
        return backend
    own.grammar_backend, own.cache_limit_bytes = backend, backend.cache_limit_bytes
    return own


@functools.cache
def _hook_scheduler() -> None:
    """These wait for the scheduler, since no other process needs their modules."""
    from sglang.srt.runtime_context import get_spec

    from . import admission, jump_forward, masks

    _hook(f"{_MANAGER}.process_req_with_grammar", admission.after_arrival)
    _hook(f"{_MANAGER}.get_ready_grammar_requests", admission.after_compiles)
    _hook(f"{_BASE}.BaseGrammarObject.fill_vocab_mask_batched", masks.fill, HookType.REPLACE)
    _hook(f"{_BASE}.GrammarMask.apply", masks.after_apply)
    if get_spec().speculative_algorithm == "NGRAM":
        drafter = "sglang.srt.speculative.ngram_worker.NGRAMWorker"
        _hook(f"{drafter}._prepare_draft_tokens", jump_forward.after_drafts)
    HookRegistry.apply_hooks()
