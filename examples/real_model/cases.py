"""The extraction tasks: texts from model-written templates, with model-labelled expected values."""

import json
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

INVOICE_SCHEMA = json.loads((Path(__file__).parent.parent / "invoice.schema.json").read_text())
ORDER_SCHEMA = {
    "type": "object",
    "properties": {
        "id": {"type": "string"},
        "amount": {"type": "number", "minimum": 0},
        "status": {"enum": ["paid", "refunded"]},
        "note": {"type": ["string", "null"]},
    },
    "required": ["id", "amount", "status", "note"],
    "additionalProperties": False,
}
SCHEMAS = {"invoice": INVOICE_SCHEMA, "order": ORDER_SCHEMA}

_FIELDS = {
    "invoice": '"customer" (string), "items" (a list of objects with "name" and "quantity") '
    'and "total" (number)',
    "order": '"id" (string), "amount" (number), "status" ("paid" or "refunded") and "note" (string or null)',
}
_CUSTOMERS = [
    "Acme Tools",
    "Blue Harbor Cafe",
    "Cedar Labs",
    "Dune Cycles",
    "Elm Street Books",
    "Fjord Freight",
]
_GOODS = ["desks", "cables", "lamps", "notebooks", "chairs", "batteries", "monitors", "mugs", "filters"]
_NOTES = ["leave at the door", "gift wrap", "arrived damaged", "call before delivery", "wrong size"]
_INVOICE_TEXTS = [
    "Invoice for {customer}: {items}. Total: ${total}.",
    "{customer} bought {items}, and owes {total} dollars in all.",
    "Please bill {customer} a total of ${total} for {items}.",
    "We shipped {items} to {customer} this morning. The invoice comes to ${total}.",
    "Amount due: {total} USD. Customer: {customer}. Goods: {items}.",
]
_ORDER_TEXTS = [
    "Order {id} for ${amount} was {status}.",
    "The ${amount} for order {id} has been {status}.",
    "Update on order {id}: {status}, amount {amount} dollars.",
    "We confirm that order {id}, worth ${amount}, is now {status}.",
    "Status: {status}. Order number: {id}. Amount: {amount} USD.",
]
_UNRELATED_TEXTS = [
    "It rained all morning, and the match was called off.",
    "Could you tell me the way to the station?",
    "Water boils at a lower temperature on a mountain.",
    "Happy birthday! I hope you have a lovely day.",
    "The museum is closed on Mondays.",
    "Stir the soup and let it simmer until it thickens.",
    "My laptop will not start after the update.",
    "Owls hunt at night and sleep by day.",
    "The meeting has moved to the room upstairs.",
    "Thanks for your message. I am away until next week.",
]


@dataclass(frozen=True)
class Case:
    kind: str
    text: str
    expected: dict[str, Any] | None  # None where the text holds nothing to extract


def _price(generator: random.Random) -> float:
    return generator.randrange(20, 3600) / 4


def _invoice(generator: random.Random, template: str) -> Case:
    names = generator.sample(_GOODS, generator.randint(1, 3))
    items = [{"name": name, "quantity": generator.randint(2, 12)} for name in names]
    customer, total = generator.choice(_CUSTOMERS), _price(generator)
    listed = " and ".join(f"{item['quantity']} {item['name']}" for item in items)
    text = template.format(customer=customer, items=listed, total=f"{total:.2f}")
    return Case("invoice", text, {"customer": customer, "items": items, "total": total})


def _order(generator: random.Random, template: str) -> Case:
    identifier = f"{generator.choice('ABKR')}-{generator.randint(1000, 9999)}"
    amount, status = _price(generator), generator.choice(["paid", "refunded"])
    note = generator.choice(_NOTES) if generator.random() < 0.5 else None
    text = template.format(id=identifier, amount=f"{amount:.2f}", status=status) + (
        f" Note: {note}." if note else ""
    )
    return Case("order", text, {"id": identifier, "amount": amount, "status": status, "note": note})


def extraction_cases(count: int) -> list[Case]:
    """Invoices and orders by turns; always the same ones."""
    generator = random.Random(0)
    makers = [(_invoice, _INVOICE_TEXTS), (_order, _ORDER_TEXTS)]
    cases = []
    for index in range(count):
        make, templates = makers[index % 2]
        cases.append(make(generator, templates[index // 2 % len(templates)]))
    return cases


def empty_cases(count: int) -> list[Case]:
    return [
        Case(("invoice", "order")[index % 2], text, None)
        for index, text in enumerate(_UNRELATED_TEXTS[:count])
    ]


def prompt(case: Case, may_refuse: bool) -> str:
    """Every mode gets the same words."""
    way_out = f' If the text has no {case.kind}, reply {{"refusal": "<reason>"}}.' if may_refuse else ""
    return (
        f"Text: {case.text}\n\nExtract the {case.kind} from the text as a JSON object with the keys "
        f"{_FIELDS[case.kind]}.{way_out} Reply with the JSON only."
    )
