"""The view in SQL, for a warehouse in PostgreSQL. Nothing here comes from the user but choices from fixed lists."""

from tpcds.tables import CHANNELS
from tpcds.view import LEVELS, View


def sales_lines(view: View) -> str:
    """The lines of all channels, each with its basket, its item's name and its demographics."""

    def of_channel(name: str) -> str:
        channel, (key, shift) = CHANNELS[name], view.key_of(CHANNELS[name])
        return (
            f"SELECT {key}::int8 + {shift} AS basket, 'channel={name}' AS channel, {channel.item} AS item_sk, "
            f"{channel.demographics} AS demo_sk FROM {channel.table}"
        )

    name = " || '/' || ".join(f"nullif(btrim({column}::text), '')" for column in LEVELS[view.level])
    joins = "LEFT JOIN item ON i_item_sk = item_sk"
    if view.needs_customers:
        joins += " LEFT JOIN customer ON c_customer_sk = basket"
    return (
        f"(SELECT basket, channel, '{view.level}=' || {name} AS item, "
        f"{'c_current_cdemo_sk' if view.needs_customers else 'demo_sk'} AS demo_sk "
        f"FROM ({' UNION ALL '.join(map(of_channel, view.channels))}) AS sales {joins}) AS lines"
    )


def select(view: View) -> str:
    items = f"SELECT basket, item FROM {sales_lines(view)} WHERE basket IS NOT NULL"
    if not view.conditions:
        return items
    conditions = [
        "channel" if name == "channel" else f"'{name}=' || nullif(btrim(cd_{name}::text), '')"
        for name in view.conditions
    ]
    buyers = f"(SELECT DISTINCT basket, channel, demo_sk FROM {sales_lines(view)} WHERE basket IS NOT NULL) AS buyers"
    join = "LEFT JOIN customer_demographics ON cd_demo_sk = demo_sk" if view.demographics else ""
    return f"{items} UNION ALL SELECT basket, unnest(ARRAY[{', '.join(conditions)}]) FROM {buyers} {join}"


def counts(view: View) -> str:
    """One row, in the order of `COUNTED`."""
    lacks_demographics = "demo_sk IS NULL" if view.demographics else "false"
    return (
        "SELECT count(*), count(*) - count(basket), count(basket) FILTER (WHERE item IS NULL), "
        f"count(basket) FILTER (WHERE {lacks_demographics}) FROM {sales_lines(view)}"
    )
