"""vLLM's structured-output manager, with Gramask ahead of its own backends."""

import copy
import threading
from concurrent.futures import Future
from typing import Any

import numpy as np
from numpy.typing import NDArray
from vllm.logger import init_logger
from vllm.reasoning.basic_parsers import BaseThinkingReasoningParser
from vllm.v1.structured_output import StructuredOutputManager
from vllm.v1.structured_output.request import get_structured_output_key

from ...matcher import fill_bitmasks
from ..constraints import Compiler, Constraint, with_fallback
from ..settings import Settings
from ..tokenizers import vocabulary_of
from .placement import place_on_device
from .sequence import Sequence

logger = init_logger("vllm.gramask")

_Tokens = tuple[int, ...]


def _end_marker(parser: Any) -> int | None:
    """The one token that closes reasoning, where the parser has such a token."""
    if type(parser).is_reasoning_end_streaming is BaseThinkingReasoningParser.is_reasoning_end_streaming:
        return int(parser.end_token_id)
    markers = parser.reasoning_end_token_ids - parser.implicit_reasoning_end_token_ids
    return int(next(iter(markers))) if len(markers) == 1 else None


class Manager(StructuredOutputManager):
    settings = Settings()

    def __init__(self, vllm_config: Any) -> None:
        super().__init__(vllm_config)
        model = vllm_config.model_config
        if model.skip_tokenizer_init or model.runner_type != "generate" or model.is_diffusion:
            return  # vLLM refuses every constraint then
        self._compiler = Compiler(vocabulary_of(self.tokenizer, model.get_vocab_size()), self.settings)
        self._backend_lock = threading.Lock()
        self._stride = 1 + vllm_config.num_spec_tokens_for_verification
        row_count = vllm_config.scheduler_config.max_num_seqs * self._stride
        self._masks = np.empty((row_count, -(-model.get_vocab_size() // 32)), np.int32)
        if self.settings.on_device:
            place_on_device(self.settings.cache_bytes)
        place = "worker" if self.settings.on_device else "scheduler"
        logger.info("Gramask serves structured outputs, with masks made by the %s.", place)

    def grammar_init(self, request: Any) -> None:
        if request.structured_output_request is None:
            return
        if self._use_async_grammar_compilation:
            future = self.executor.submit(self._serve, request)
        else:
            future = Future()
            try:
                future.set_result(self._serve(request))
            except Exception as error:
                future.set_exception(error)
        request.structured_output_request.grammar = future

    def _serve(self, request: Any) -> Any:
        return with_fallback(
            lambda: self._start(request), lambda: self._hand_over(request), logger, request.request_id
        )

    def _start(self, request: Any) -> Sequence:
        structured, config = request.structured_output_request, self.vllm_config.structured_outputs_config
        kind, text = structured.structured_output_key
        constraint = Constraint(
            kind.name.lower(),
            text,
            config.disable_any_whitespace or structured.params.disable_any_whitespace,
            config.disable_additional_properties or structured.params.disable_additional_properties,
        )
        grammar = self._compiler.compile(constraint, request.is_finished)

        marker, banned, is_gated = self._reasoning(request, constraint)
        room = min(
            request.max_tokens, self.vllm_config.model_config.max_model_len - request.num_prompt_tokens
        )
        matcher, keywords = self._compiler.start(
            grammar,
            request.sampling_params.all_stop_token_ids,
            max_tokens=0 if is_gated else room,
            marker_tokens=marker,
        )
        if not is_gated:
            structured.reasoning_ended = True  # so vLLM passes on every token
        return Sequence(matcher, keywords, is_gated, banned)

    def _reasoning(self, request: Any, constraint: Constraint) -> tuple[_Tokens, _Tokens, bool]:
        """The marker, the banned tokens, and whether vLLM's parser must gate the grammar instead.

        A marker suits JSON alone. Whitespace may follow it, and JSON has no need of a tool call's first
        token, at which some parsers also end reasoning.
        """
        if not self._get_constraint_bounds(request, ()).constraint_start:
            return (), (), False
        parser = self._get_reasoner(request)
        marker = _end_marker(parser)
        if marker is None or not constraint.is_json:
            return (), (), True
        return (marker,), tuple(parser.implicit_reasoning_end_token_ids), False

    def _hand_over(self, request: Any) -> Any:
        """What vLLM does without the plugin. Its check picks a backend and edits the constraint."""
        params = copy.copy(request.sampling_params)
        constraint = params.structured_outputs = copy.copy(params.structured_outputs)
        constraint._backend = None
        config = self.vllm_config
        params._validate_structured_outputs(
            config.model_config, config.structured_outputs_config, self.tokenizer
        )
        with self._backend_lock:
            backend = self._get_backend(constraint._backend)
        key = get_structured_output_key(constraint)
        return backend.compile_grammar(*key, stop_token_ids=params.all_stop_token_ids)

    def accept_tokens(self, request: Any, new_token_ids: list[int]) -> bool:
        structured = request.structured_output_request
        if structured is None:
            return True
        sequence = structured._grammar
        if type(sequence) is Sequence and not sequence.is_gated:
            return sequence.accept_tokens(request.request_id, new_token_ids)
        return bool(super().accept_tokens(request, new_token_ids))

    def grammar_bitmask(
        self,
        requests: dict[str, Any],
        structured_output_request_ids: list[str],
        scheduled_spec_decode_tokens: dict[str, list[int]],
    ) -> NDArray[np.int32] | None:
        """Each request has a row for each position of a draft, and one more."""
        if not structured_output_request_ids:
            return None
        names, stride = structured_output_request_ids, self._stride
        ours, theirs = {}, {}
        for index, name in enumerate(names):
            structured = requests[name].structured_output_request
            sequence = structured._grammar
            if type(sequence) is Sequence and structured.reasoning_ended:
                ours[index * stride] = sequence
            else:
                theirs[name] = index
        drafts = None
        if stride > 1:
            scheduled = (scheduled_spec_decode_tokens.get(names[row // stride], []) for row in ours)
            drafts = [draft + [-1] * (stride - 1 - len(draft)) for draft in scheduled]
        fill_bitmasks([sequence.matcher for sequence in ours.values()], self._masks, [*ours], drafts=drafts)
        masks = self._masks[: len(names) * stride]
        for row, sequence in ours.items():
            for token in sequence.banned_tokens:
                masks[row : row + stride, token >> 5] &= ~np.left_shift(np.int32(1), np.int32(token & 31))
        if theirs:
            rows = stride * np.array([*theirs.values()])[:, None] + np.arange(stride)
            masks[rows.ravel()] = super().grammar_bitmask(requests, [*theirs], scheduled_spec_decode_tokens)
        return masks
