"""Share a PostgreSQL input among mappers, as the paper does: each gets a range of keys, already grouped."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from kavosh.conversion.catalogue import tidy
from kavosh.reading.recipe import Recipe
from kavosh.reading.stored import recipe_for_reading
from kavosh.stores.postgres import quoted
from kavosh.stores.query import Query, as_key

# The server tells values of these types apart just as their spellings do, so an index on them serves.
BARE_TYPES = ("int2", "int4", "int8", "numeric", "float4", "float8", "date", "timestamp", "timestamptz", "uuid")
# What every reader trims from a key, as escapes: control characters and spaces, then Unicode's.
ASCII_SPACES = "".join(f"\\x{code:02x}" for code in range(1, 33))
WIDE_SPACES = "".join(f"\\u{code:04x}" for code in range(128, 2**16) if not tidy(chr(code)))
SAMPLED_KEYS = 20_000


class Shares(NamedTuple):
    """A relation for each mapper, the recipe that reads their rows, and the rows that none of them gets."""

    relations: list[str]
    recipe: Recipe
    skipped: dict[str, int]


def estimated_bytes(source: Query) -> int:
    ((plans,),) = source.ask(f"EXPLAIN (FORMAT JSON) SELECT * FROM {source.relation}")
    return int(plans[0]["Plan"]["Plan Rows"] * plans[0]["Plan"]["Plan Width"])


def share_out(source: Query, recipe: Recipe, mappers: int, with_keys: bool) -> Shares:
    types = source.column_types()
    is_unicode = source.connection.get_parameter_status("server_encoding") == "UTF8"

    def tidied(column: str) -> str:
        """As every other reader compares keys."""
        if types[column] in BARE_TYPES:
            return quoted(column)
        text, spaces = f'{as_key(column, types[column])}::text COLLATE "C"', ASCII_SPACES
        if is_unicode:
            text, spaces = f"normalize(translate({text}, chr(160), ' '))", spaces + WIDE_SPACES
        return f"NULLIF(btrim({text}, E'{spaces}'), '')"

    keys = [tidied(column) for column in recipe.basket]
    conditions = by_key(source, keys[0], mappers) if keys else by_position(source, mappers)
    if recipe.layout != "log":
        return Shares([f"(SELECT * FROM {source.relation} WHERE {each}) AS share" for each in conditions], recipe, {})

    assert recipe.item is not None
    spelled = (as_key(name, types[name]) if types[name] in BARE_TYPES else tidied(name) for name in recipe.basket)
    has_key, key = " AND ".join(f"{each} IS NOT NULL" for each in keys), f"concat_ws(', ', {', '.join(spelled)})"
    weight = "1"
    if recipe.weight is not None:
        column = quoted(recipe.weight)
        is_even = f"min({column}) = max({column}) AND count({column}) = count(*)"
        weight = f"CASE WHEN {is_even} THEN min({column})::text ELSE 'differs within basket ' || {key} END"
    cells = f"array_agg({quoted(recipe.item)}) AS items, {weight} AS weight" + f", {key} AS basket" * with_keys
    relations = [
        f"(SELECT {cells} FROM {source.relation} WHERE {has_key} AND ({each}) GROUP BY {', '.join(keys)}) AS share"
        for each in conditions
    ]
    ((keyless,),) = source.ask(f"SELECT count({tidied(recipe.item)}) FROM {source.relation} WHERE NOT ({has_key})")
    row_recipe = replace(recipe_for_reading(recipe), basket=("basket",) * with_keys)
    return Shares(relations, row_recipe, {recipe.keyless: keyless} if keyless else {})


def by_key(source: Query, key: str, mappers: int) -> list[str]:
    shares = ", ".join(str(mapper / mappers) for mapper in range(1, mappers))
    sample = f"SELECT {key} AS key FROM {source.relation} ORDER BY random() LIMIT {SAMPLED_KEYS}"
    quantiles = f"SELECT percentile_disc(ARRAY[{shares}]::float8[]) WITHIN GROUP (ORDER BY key) FROM ({sample}) AS s"
    found = source.ask(f"SELECT quote_literal(edge) FROM unnest(({quantiles})) AS edge")
    return between(key, list(dict.fromkeys(edge for (edge,) in found)))


def by_position(source: Query, mappers: int) -> list[str]:
    """A plain table is cut by its pages. Anything else has only its rows' hashes to go by."""
    pages = source.ask(
        "SELECT pg_relation_size(oid) / current_setting('block_size')::int FROM pg_class "
        "WHERE oid::regclass::text = %s AND relkind IN ('r', 'm')",
        source.relation,
    )
    if pages:
        return between("ctid", [f"'({pages[0][0] * mapper // mappers},0)'" for mapper in range(1, mappers)])
    row = f"ROW({', '.join(map(quoted, source.column_types()))})::text"
    return [f"mod(hashtext({row}) & 2147483647, {mappers}) = {mapper}" for mapper in range(mappers)]


def between(key: str, edges: list[str]) -> list[str]:
    """Conditions that every row meets exactly one of."""
    if not edges:
        return ["true"]
    inner = [f"{key} >= {low} AND {key} < {high}" for low, high in pairwise(edges)]
    return [f"{key} < {edges[0]} OR {key} IS NULL", *inner, f"{key} >= {edges[-1]}"]
