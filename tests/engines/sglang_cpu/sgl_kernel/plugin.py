"""A test plugin: attention over a tree of drafts, and faults for requests that ask for them by their IDs."""

import torch
from sglang.srt.plugins.hook_registry import HookRegistry, HookType
from torch.nn.functional import scaled_dot_product_attention

ATTENTION = "sglang.srt.layers.attention.torch_native_backend.TorchNativeAttnBackend"


def attend(original, backend, query, key, value, layer, batch, *arguments, **keywords):
    if not batch.forward_mode.is_target_verify():
        return original(backend, query, key, value, layer, batch, *arguments, **keywords)
    from sglang.srt.mem_cache.memory_pool import KVWriteLoc

    backend.kv_layers.layer(layer.layer_id).store(layer, KVWriteLoc(batch.out_cache_loc), key, value)
    cache, size = backend.kv_layers.read(layer.layer_id), batch.spec_info.draft_token_num
    trees = batch.spec_info.custom_mask.view(-1, size, size)
    queries = query.view(-1, size, layer.tp_q_head_num, layer.qk_head_dim)
    outputs = []
    for nodes, tree, row, length in zip(queries, trees, batch.req_pool_indices, batch.seq_lens, strict=True):
        slots = backend.req_to_token_pool.req_to_token[row, : length + size]
        mask = torch.cat([tree.new_ones(size, length), tree], dim=1)
        by_head = (each.transpose(0, 1) for each in (nodes, cache.key()[slots], cache.value()[slots]))
        output = scaled_dot_product_attention(*by_head, mask, scale=layer.scaling, enable_gqa=True)
        outputs.append(output.transpose(0, 1).flatten(1))
    return torch.cat(outputs)


def break_matcher(_scheduler, request, *arguments, **keywords):
    if request.rid.startswith("broken-"):
        sequence = getattr(request.grammar, "grammar", request.grammar)
        if request.rid == "broken-fill":
            sequence.matcher = object()
        else:
            sequence.matcher.accept_tokens = None


def register():
    HookRegistry.register(f"{ATTENTION}.forward_extend", attend, HookType.AROUND)
    queue = "sglang.srt.managers.scheduler.Scheduler._add_request_to_queue"
    HookRegistry.register(queue, break_matcher, HookType.BEFORE)
