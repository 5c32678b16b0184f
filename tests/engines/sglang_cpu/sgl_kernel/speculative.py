"""The one kernel that SGLang imports from this submodule."""

import torch


def reconstruct_indices_from_tree_mask(mask, lengths, positions, index, child, sibling, count, size):
    paths = mask.view(count, size, size)
    positions.copy_((lengths[:, None] + paths.sum(-1) - 1).flatten())
    index.copy_(torch.arange(count * size).view(count, size))
    child.fill_(-1)
    sibling.fill_(-1)
    for request in range(count):
        for node in range(size - 1, 0, -1):
            parent = paths[request, node, :node].nonzero()[-1].item()
            sibling[request, node], child[request, parent] = child[request, parent].item(), node
