"""The scheduler's half of the device mode: which requests the workers mask, and which tables they hold.

A request that is on the device looks free to the scheduler, which so never waits for its tokens. Workers get
compiled tables along with the step, and never compile.
"""

import functools
import itertools
from dataclasses import dataclass, field
from typing import Any

from ...grammar import Grammar
from .patching import around
from .sequence import Sequence


@dataclass
class Join:
    table: int
    keywords: dict[str, Any]
    banned_tokens: tuple[int, ...]
    output_tokens: list[int]  # from before a preemption


@dataclass
class Orders:
    """What a step changes in the workers' batches. Tables go by number, and requests by ID."""

    dropped_tables: list[int] = field(default_factory=list)
    new_tables: dict[int, bytes] = field(default_factory=dict)
    joins: dict[str, Join] = field(default_factory=dict)


@dataclass
class _Table:
    number: int
    size: int
    users: int = 0


class Placement:
    """Mirrors the workers. A request whose table finds no room stays with the scheduler's masks."""

    def __init__(self, arena_bytes: int) -> None:
        self._free_bytes = arena_bytes // 2  # with room to spare, a join seldom has to move tables
        self._numbers = itertools.count()
        self._tables: dict[Grammar, _Table] = {}  # least recently joined first
        self._users: dict[str, _Table] = {}

    def step(self, requests: dict[str, Any], output: Any) -> Orders:
        for name in itertools.chain(output.finished_req_ids, output.preempted_req_ids or ()):
            if table := self._users.pop(name, None):
                table.users -= 1
        orders = Orders()
        for data in output.scheduled_new_reqs:  # new, or back from a preemption
            request = requests[data.req_id]
            sequence = _sequence_of(request)
            if sequence is None or sequence.is_gated or request.resumable:
                continue
            table = self._find_or_send(sequence.matcher.grammar, orders)
            sequence.is_on_device = table is not None
            if table:
                table.users += 1
                self._users[data.req_id] = table
                orders.joins[data.req_id] = Join(
                    table.number, sequence.join_keywords, sequence.banned_tokens, [*request.output_token_ids]
                )
        return orders

    def _find_or_send(self, grammar: Grammar, orders: Orders) -> _Table | None:
        table = self._tables.pop(grammar, None)
        if table is None:
            size = grammar.table_bytes
            if not self._make_room(size, orders):
                return None
            table = _Table(next(self._numbers), size)
            self._free_bytes -= size
            orders.new_tables[table.number] = grammar.to_bytes()
        self._tables[grammar] = table
        return table

    def _make_room(self, size: int, orders: Orders) -> bool:
        victims, free_bytes = [], self._free_bytes
        for grammar, table in self._tables.items():
            if free_bytes >= size:
                break
            if not table.users:
                victims.append(grammar)
                free_bytes += table.size
        if free_bytes < size:
            return False
        orders.dropped_tables += [self._tables.pop(grammar).number for grammar in victims]
        self._free_bytes = free_bytes
        return True


def _sequence_of(request: Any) -> Sequence | None:
    structured = request.structured_output_request
    sequence = structured and structured._grammar
    return sequence if type(sequence) is Sequence else None


def _needs_host_masks(request: Any) -> bool:
    structured = request.structured_output_request
    return structured is not None and not getattr(structured._grammar, "is_on_device", False)


@functools.cache  # a process may make several engines
def place_on_device(arena_bytes: int) -> None:
    from vllm.v1.core.sched.scheduler import Scheduler
    from vllm.v1.request import Request

    def after_schedule(original: Any, scheduler: Any, output: Any) -> None:
        if not hasattr(scheduler, "gramask_placement"):
            scheduler.gramask_placement = Placement(arena_bytes)
        orders = scheduler.gramask_placement.step(scheduler.requests, output)
        if orders.joins:
            output.gramask_orders = orders
        original(scheduler, output)

    around(Scheduler, "_update_after_schedule", after_schedule)
    Request.use_structured_output = property(_needs_host_masks)
