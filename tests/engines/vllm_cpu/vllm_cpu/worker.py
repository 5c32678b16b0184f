"""vLLM's CPU worker. Interpreted, the two kernels that draw noise would take far longer than the model."""

import itertools

import torch
from vllm.v1.worker.cpu_worker import CPUWorker
from vllm.v1.worker.gpu.sample import sampler
from vllm.v1.worker.gpu.spec_decode import rejection_sampler


def _sample(logits, slots, temperatures, *_, **__):
    noise = -torch.empty(logits.shape).exponential_().clamp_(min=1e-20).log()
    return (logits + noise * (temperatures[slots] > 0)[:, None]).argmax(dim=-1)


def _verify(
    logits, _cache, drafts, starts, _at, _slots, row_slots, _places, temperatures, _seeds, most, *_, **__
):
    """Samples every row, and keeps the picks for as long as the draft guessed them."""
    picks = _sample(logits, row_slots, temperatures)
    tokens = picks.new_zeros(len(starts) - 1, most + 1)
    counts = starts.new_ones(len(starts) - 1)
    for index, (start, end) in enumerate(itertools.pairwise(starts)):
        tokens[index, : end - start] = picks[start:end]
        counts[index] += (picks[start : end - 1] == drafts[start + 1 : end]).cumprod(0).sum()
    return tokens, counts


class Worker(CPUWorker):
    """It also logs which requests get host masks, and loses a step's orders where a request's ID asks."""

    def __init__(self, *arguments, **keywords):
        torch.ops._C.init_cpu_memory_env = lambda _: None
        sampler.gumbel_sample, rejection_sampler.rejection_sample = _sample, _verify
        super().__init__(*arguments, **keywords)

    def execute_model(self, output):
        if orders := getattr(output, "gramask_orders", None):
            if any("lost-table" in name for name in orders.joins):
                orders.new_tables.clear()
            if any("lost-join" in name for name in orders.joins):
                orders.joins.clear()
        return super().execute_model(output)

    def sample_tokens(self, host_masks):
        if host_masks:
            print("Host masks:", *host_masks.structured_output_request_ids, flush=True)
        return super().sample_tokens(host_masks)
