"""The paper's view: a log of (basket, item) over the sales, their items and their buyers' demographics."""

from dataclasses import dataclass

from tpcds.tables import CHANNELS, Channel

BASKETS = ("ticket", "customer")
# The columns that name an item at each level. Brand and class names recur, so those above them are needed too.
LEVELS = {
    "item": ("i_item_sk",),
    "brand": ("i_category", "i_class", "i_brand"),
    "class": ("i_category", "i_class"),
    "category": ("i_category",),
}
DEMOGRAPHICS = ("gender", "marital_status", "education_status", "credit_rating")
MORE_DEMOGRAPHICS = ("purchase_estimate", "dep_count", "dep_employed_count", "dep_college_count")
CONDITIONS = ("channel", *DEMOGRAPHICS, *MORE_DEMOGRAPHICS)
# What making the view counts. Lines with no basket are left out, and the others give what they have.
COUNTED = ("sales lines", "with no basket", "with no item name", "with no demographics")


@dataclass(frozen=True)
class View:
    per: str = "ticket"
    level: str = "class"
    channels: tuple[str, ...] = tuple(CHANNELS)
    conditions: tuple[str, ...] = ("channel", *DEMOGRAPHICS)

    @property
    def demographics(self) -> list[str]:
        return [name for name in self.conditions if name != "channel"]

    @property
    def needs_customers(self) -> bool:
        """A sale's demographics are drawn anew for each ticket, so a customer's come from the customer table."""
        return self.per == "customer" and bool(self.demographics)

    @property
    def dimensions(self) -> list[str]:
        needed = {"item": True, "customer_demographics": bool(self.demographics), "customer": self.needs_customers}
        return [table for table, is_needed in needed.items() if is_needed]

    def key_of(self, channel: Channel) -> tuple[str, int]:
        """The column that identifies a basket, and what to add to it."""
        return (channel.customer, 0) if self.per == "customer" else (channel.ticket, channel.ticket_shift)
