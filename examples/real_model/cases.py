"""The extraction tasks: texts from model-written templates, with model-labelled expected values."""

import random
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel


class Item(BaseModel):
    name: str
    quantity: int


class Invoice(BaseModel):
    customer: str
    due_date: str | None = None
    items: list[Item]
    total: float


class Order(BaseModel):
    id: str
    amount: float
    status: Literal["paid", "refunded"]
    note: str | None = None


class Person(BaseModel):
    name: str
    age: int | None = None
    city: str | None = None
    email: str | None = None


class Product(BaseModel):
    name: str
    brand: str | None = None
    color: str | None = None
    price: float
    stock: int | None = None


MODELS: dict[str, type[BaseModel]] = {
    "invoice": Invoice,
    "order": Order,
    "person": Person,
    "product": Product,
}

_FIELDS = {
    "invoice": '"customer" (string), "due_date" (string, optional), '
    '"items" (a list of objects with "name" and "quantity") and "total" (number)',
    "order": '"id" (string), "amount" (number), "status" ("paid" or "refunded") '
    'and "note" (string, optional)',
    "person": '"name" (string), "age" (integer, optional), "city" (string, optional) '
    'and "email" (string, optional)',
    "product": '"name" (string), "brand" (string, optional), "color" (string, optional), "price" (number) '
    'and "stock" (integer, optional)',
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
_PEOPLE = ["Maria Lopez", "Tom Becker", "Aisha Khan", "Wei Chen", "Olga Petrova", "Sam Okafor"]
_CITIES = ["Lisbon", "Toronto", "Nairobi", "Osaka", "Denver", "Leeds"]
_PRODUCTS = ["kettle", "backpack", "keyboard", "umbrella", "blender", "helmet"]
_BRANDS = ["Norda", "Velto", "Kestrel", "Lumo"]
_COLORS = ["red", "black", "green", "silver"]
_PERSON_TEXTS = [
    "{name} has joined the club.",
    "Please add {name} to the guest list.",
    "Our new colleague is {name}.",
    "I met {name} at the conference.",
    "Applicant: {name}.",
]
_PRODUCT_TEXTS = [
    "This {name} costs ${price}.",
    "For sale: one {name}, at {price} dollars.",
    "Only ${price} for our best {name}!",
    "Product: {name}. Price: {price} USD.",
    "We now sell the {name} for ${price}.",
]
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
    expected: (
        dict[str, Any] | None
    )  # None where the text holds nothing; a value is None where it is not stated


def _price(generator: random.Random) -> float:
    return generator.randrange(20, 3600) / 4


def _case(
    generator: random.Random, kind: str, text: str, stated: dict[str, Any], **optional: tuple[Any, str]
) -> Case:
    """Each optional value is stated half the time, by its sentence, in any order."""
    keys = [key for key in generator.sample(list(optional), len(optional)) if generator.random() < 0.5]
    sentences = [optional[key][1].format(optional[key][0]) for key in keys]
    values = {key: optional[key][0] if key in keys else None for key in optional}
    return Case(kind, " ".join([text, *sentences]), stated | values)


def _invoice(generator: random.Random, template: str) -> Case:
    names = generator.sample(_GOODS, generator.randint(1, 3))
    items = [{"name": name, "quantity": generator.randint(2, 12)} for name in names]
    customer, total = generator.choice(_CUSTOMERS), _price(generator)
    listed = " and ".join(f"{item['quantity']} {item['name']}" for item in items)
    return _case(
        generator,
        "invoice",
        template.format(customer=customer, items=listed, total=f"{total:.2f}"),
        {"customer": customer, "items": items, "total": total},
        due_date=(f"2031-{generator.randint(1, 12):02}-{generator.randint(1, 28):02}", "It is due on {}."),
    )


def _order(generator: random.Random, template: str) -> Case:
    identifier = f"{generator.choice('ABKR')}-{generator.randint(1000, 9999)}"
    amount, status = _price(generator), generator.choice(["paid", "refunded"])
    return _case(
        generator,
        "order",
        template.format(id=identifier, amount=f"{amount:.2f}", status=status),
        {"id": identifier, "amount": amount, "status": status},
        note=(generator.choice(_NOTES), "Note: {}."),
    )


def _person(generator: random.Random, template: str) -> Case:
    name = generator.choice(_PEOPLE)
    return _case(
        generator,
        "person",
        template.format(name=name),
        {"name": name},
        age=(generator.randint(19, 80), "They are {} years old."),
        city=(generator.choice(_CITIES), "They live in {}."),
        email=(f"{name.split()[0].lower()}@example.org", "Write to {} to reach them."),
    )


def _product(generator: random.Random, template: str) -> Case:
    name, price = generator.choice(_PRODUCTS), _price(generator)
    return _case(
        generator,
        "product",
        template.format(name=name, price=f"{price:.2f}"),
        {"name": name, "price": price},
        brand=(generator.choice(_BRANDS), "It is made by {}."),
        color=(generator.choice(_COLORS), "It comes in {}."),
        stock=(generator.randint(2, 90), "We have {} in stock."),
    )


def extraction_cases(count: int) -> list[Case]:
    """The four kinds by turns; always the same ones."""
    generator = random.Random(0)
    makers = [
        (_invoice, _INVOICE_TEXTS),
        (_order, _ORDER_TEXTS),
        (_person, _PERSON_TEXTS),
        (_product, _PRODUCT_TEXTS),
    ]
    cases = []
    for index in range(count):
        make, templates = makers[index % len(makers)]
        cases.append(make(generator, templates[index // len(makers) % len(templates)]))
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
