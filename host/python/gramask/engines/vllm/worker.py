"""The worker's half of the device mode: a batch whose slots are the model runner's own request indices.

A step reads nothing back from the device. It prepares beside the forward pass, applies where vLLM would apply
a host mask, and keeps the sampled tokens for the next prepare.
"""

import math
import sys
from typing import Any

import numpy as np
import torch
from vllm.logger import init_logger
from vllm.tokenizers import cached_tokenizer_from_config
from vllm.v1.core.sched.output import GrammarOutput

from ...batch import Batch, Draft
from ...grammar import Grammar, compile_choices
from ..settings import Settings
from ..tokenizers import vocabulary_of
from .patching import around
from .placement import Join, Orders

logger = init_logger("vllm.gramask")

_LONGEST_DRAFT = 63  # GM_MAX_DRAFT_NODES, less the root
_NO_HOST_MASKS = GrammarOutput([], np.empty((0, 0), np.int32))


class DeviceMasks:
    def __init__(self, runner: Any, settings: Settings) -> None:
        self._runner = runner
        slot_count, self._stride = runner.max_num_reqs, runner.decode_query_len
        vocabulary = vocabulary_of(cached_tokenizer_from_config(runner.model_config), runner.vocab_size)
        self._batch = Batch(
            vocabulary,
            slot_count + 1,
            runner.device,
            arena_bytes=settings.cache_bytes,
            max_prepared_rows=slot_count * self._stride,
        )
        # The spare slot keeps this in the arena, for a request that can't join.
        self._only_stop = compile_choices([""], vocabulary)
        self._batch.join(slot_count, self._only_stop)
        self._grammars: dict[int, Grammar] = {}
        self._is_joined = np.zeros(slot_count, bool)
        self._untaken = torch.full((slot_count, self._stride), -1, dtype=torch.int32, device=runner.device)
        self._bans: dict[int, Any] = {}  # by token, whether each slot bans it
        self._is_prepared = False

        around(runner, "_remove_request", self._remove_request)
        around(runner, "add_requests", self._add_requests)
        around(runner, "prepare_inputs", self._prepare_inputs)
        around(runner, "sample", self._sample)
        around(runner.structured_outputs_worker, "apply_grammar_bitmask", self._apply)

    def _remove_request(self, original: Any, name: str) -> Any:
        slot = self._runner.req_states.req_id_to_index.get(name)
        if slot is not None and self._is_joined[slot]:
            self._is_joined[slot] = False
            self._batch.leave(slot)
            for slots in self._bans.values():
                slots[slot].fill_(False)
        return original(name)

    def _add_requests(self, original: Any, output: Any) -> None:
        original(output)
        orders: Orders | None = getattr(output, "gramask_orders", None)
        if orders is None:
            return
        for number in orders.dropped_tables:
            self._grammars.pop(number, None)
        for name, join in orders.joins.items():
            slot = self._runner.req_states.req_id_to_index[name]
            self._is_joined[slot] = True
            self._untaken[slot].fill_(-1)
            try:
                if join.table not in self._grammars:
                    table = orders.new_tables[join.table]
                    self._grammars[join.table] = Grammar.from_bytes(table, self._batch.vocabulary)
                self._join(slot, join)
            except Exception:
                # The scheduler's matcher refuses the early stop, which ends the request with an error.
                logger.exception("Gramask could not put request %r on the device, so it can only stop", name)
                self._batch.join(slot, self._only_stop)

    def _join(self, slot: int, join: Join) -> None:
        self._batch.join(slot, self._grammars[join.table], **join.keywords)
        if join.output_tokens:
            self._batch.advance([join.output_tokens], [slot])
        for token in join.banned_tokens:
            if token not in self._bans:
                self._bans[token] = self._untaken.new_zeros(len(self._untaken), dtype=torch.bool)
            self._bans[token][slot].fill_(True)

    def _prepare_inputs(self, original: Any, *arguments: Any, **keywords: Any) -> Any:
        inputs = original(*arguments, **keywords)
        self._is_prepared = bool(self._is_joined[inputs.idx_mapping_np].any())
        if self._is_prepared:
            draft = None
            if inputs.num_draft_tokens:
                tokens = inputs.input_ids[inputs.logits_indices]
                draft = Draft(tokens, row_starts=inputs.cu_num_logits, max_nodes=self._stride)
            self._batch.prepare(
                inputs.idx_mapping.int(), after=self._untaken[inputs.idx_mapping], draft=draft
            )
        return inputs

    def _apply(self, original: Any, logits: Any, inputs: Any, *host_masks: Any) -> None:
        original(logits, inputs, *host_masks)
        if self._is_prepared:
            for token, slots in self._bans.items():
                logits[:, token].masked_fill_(slots[inputs.expanded_idx_mapping], -math.inf)
            self._batch.apply_prepared(logits)

    def _sample(self, original: Any, hidden_states: Any, inputs: Any, host_masks: Any) -> Any:
        if not self._is_prepared:
            return original(hidden_states, inputs, host_masks)
        result = original(hidden_states, inputs, host_masks or _NO_HOST_MASKS)
        self._is_prepared = False
        # A request in the middle of its prompt has a count of 0.
        tokens, counts = result[0].sampled_token_ids, result[1]
        padded = torch.nn.functional.pad(tokens.int(), (0, self._stride - tokens.shape[1]))
        is_padding = torch.arange(self._stride, device=tokens.device) >= counts[:, None]
        self._untaken[inputs.idx_mapping] = padded.masked_fill_(is_padding, -1)
        return result


def _obstacle(runner: Any) -> str | None:
    from vllm.platforms import current_platform

    module = sys.modules.get("vllm.v1.worker.gpu.model_runner")
    if module is None or not isinstance(runner, module.GPUModelRunner):
        return f"the model runner {type(runner).__name__}"
    if not (current_platform.is_cuda() or current_platform.is_cpu()):
        return f"the platform {current_platform.device_name}"
    if runner.parallel_config.enable_batch_sharded_sampling:
        return "batch-sharded sampling"
    if runner.pcp_manager is not None:
        return "prefill context parallelism"
    if runner.vllm_config.num_spec_tokens_for_verification > _LONGEST_DRAFT:
        return f"drafts of more than {_LONGEST_DRAFT} tokens"
    return None


def attach(runner: Any, settings: Settings) -> None:
    """The batch is made once the model is loaded, and before vLLM measures what is left for its KV cache."""
    if obstacle := _obstacle(runner):
        raise RuntimeError(f"GRAMASK_BACKEND=device does not support {obstacle}: use GRAMASK_BACKEND=host")

    def init_runtime_state(original: Any, *arguments: Any, **keywords: Any) -> None:
        original(*arguments, **keywords)
        model = runner.model_config
        # Only the last stage of a pipeline samples, and no pooling model does.
        if runner.structured_outputs_worker and not (model.skip_tokenizer_init or model.is_diffusion):
            DeviceMasks(runner, settings)

    around(runner, "_init_runtime_state", init_runtime_state)
