"""Stands in for SGLang's compiled kernels. Speculative decoding needs these few, in plain torch."""

import ctypes


def __getattr__(name):
    """SGLang imports many kernels that it never calls here."""
    if name.startswith("__") or name in ("plugin", "speculative"):
        raise AttributeError(name)

    def missing(*arguments, **keywords):
        raise NotImplementedError(f"the stand-in for sgl_kernel has no {name}")

    return missing


def _spans(rows, starts, ends):
    """Each request's row and span in the table of KV slots, and the same span in a packed list."""
    offset = 0
    for row, start, end in zip(rows.tolist(), starts.tolist(), ends.tolist(), strict=True):
        yield (row, slice(start, end)), slice(offset, offset + end - start)
        offset += end - start


def assign_req_to_token_pool_cpu(rows, table, starts, ends, packed, width):
    for in_table, in_packed in _spans(rows, starts, ends):
        table[in_table] = packed[in_packed]


def assign_extend_cache_locs_cpu(rows, table, starts, ends, packed, width):
    for in_table, in_packed in _spans(rows, starts, ends):
        packed[in_packed] = table[in_table]


def fill_accept_out_cache_loc_cpu(accept_index, slots, packed):
    accepted = accept_index[accept_index >= 0]
    packed[: len(accepted)] = slots[accepted]


def copy_all_layer_kv_cache_cpu(layers, strides, targets, sources):
    for layer, stride in zip(layers.tolist(), strides.tolist(), strict=True):
        rows = [ctypes.string_at(layer + source * stride, stride) for source in sources.tolist()]
        for target, row in zip(targets.tolist(), rows, strict=True):
            ctypes.memmove(layer + target * stride, row, stride)


def verify_tree_greedy_cpu(predicts, accept_index, accept_token_num, candidates, target_predict, **links):
    """Follows the model's own tokens down each tree, as far as the drafts have them."""
    for request, (tokens, wanted) in enumerate(
        zip(candidates.tolist(), target_predict.tolist(), strict=True)
    ):
        node, depth = 0, 0
        while node >= 0:
            place = links["retrive_index"][request, node]
            predicts[place], accept_index[request, depth] = wanted[node], place
            accept_token_num[request] = depth
            child = links["retrive_next_token"][request, node]
            while child >= 0 and tokens[child] != wanted[node]:
                child = links["retrive_next_sibling"][request, child]
            node, depth = child, depth + 1
