"""Inputs, the same on every run."""

import json
from dataclasses import dataclass
from itertools import islice, product

NOTES = {
    False: 'Leave the parcel with the neighbour at "Rose Cottage" if nobody answers.\nRing twice.',
    True: "请把包裹交给邻居「玫瑰小屋」。Größe prüfen, s'il vous plaît. Позвоните дважды 📦",
}
VERBS = "list create update delete archive export approve cancel merge restore".split()
OWNERS = "customer supplier warehouse courier store region team partner auditor tenant".split()
THINGS = "invoice order shipment refund coupon contract address review ticket payment".split()


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


@dataclass(frozen=True)
class Document:
    """An upstream's reply: a page of orders, about `kilobytes` long when compact."""

    kilobytes: int
    pretty: bool = False
    non_ascii: bool = False

    @property
    def name(self) -> str:
        return f"{self.kilobytes}{'-pretty' * self.pretty}{'-non-ascii' * self.non_ascii}.json"

    def value(self) -> dict:
        count = round(self.kilobytes * 1000 / len(compact(self._order(0)).encode()))
        return {"items": [self._order(index) for index in range(count)]}

    def text(self) -> str:
        return json.dumps(self.value(), indent=2, ensure_ascii=False) if self.pretty else compact(self.value())

    def _order(self, index: int) -> dict:
        return {
            "id": 100_000 + index,
            "status": ("open", "paid", "sent")[index % 3],
            "total": 10.25 + index % 90,
            "gift": index % 7 == 0,
            "coupon": None,
            "created_at": f"2025-03-{1 + index % 28:02}T10:15:00Z",
            "buyer": {"name": f"Buyer {index:05}", "url": f"https://shop.example/buyers/{index:05}"},
            "tags": ["web", "priority"],
            "note": NOTES[self.non_ascii],
        }


def order_lines(count: int) -> list[dict]:
    return [{"sku": f"SKU-{index:06}", "quantity": 2, "price": 9.75, "tags": ["red", "xl"]} for index in range(count)]


def tree(levels: int) -> dict:
    """A chain of nodes that takes `levels` levels of JSON, two for each node."""
    return {"weight": 1, "children": [tree(levels - 2)] if levels > 2 else []}


def extra_tools(count: int) -> dict[str, str]:
    """Up to 1,000 names, each with its description."""
    return {
        f"{verb}_{owner}_{thing}": f"{verb.title()} the {thing}s of one {owner}. Newest first, a page at a time."
        for verb, owner, thing in islice(product(VERBS, OWNERS, THINGS), count)
    }
