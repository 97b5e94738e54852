"""Divide a PostgreSQL input among mappers, as the paper does: each gets a range of keys, already grouped."""

from dataclasses import dataclass, replace
from itertools import pairwise

from kavosh.baskets.recipe import Extras, Recipe
from kavosh.baskets.stored import recipe_for_reading
from kavosh.layouts import keys
from kavosh.sources.source import Division, Request, Split
from kavosh.stores.query import Query

# The server tells values of these types apart just as their spellings do, so an index on them serves.
NUMBER_TYPES = ("int2", "int4", "int8", "numeric", "float4", "float8")
BARE_TYPES = (*NUMBER_TYPES, "date", "timestamp", "timestamptz", "uuid")
SAMPLED_KEYS = 20_000


@dataclass(frozen=True)
class QuerySplit(Split):
    """Its stamp is the snapshot that all mappers join."""

    relation: str


class PostgresInput(Query):
    """The user's whole table or query."""

    @property
    def stored_bytes(self) -> int:
        ((plans,),) = self.ask(f"EXPLAIN (FORMAT JSON) SELECT * FROM {self.relation}")
        return int(plans[0]["Plan"]["Plan Rows"] * plans[0]["Plan"]["Plan Width"])

    def divide(self, request: Request) -> Division:
        recipe, skipped = request.recipe, {}
        is_grouped = recipe.layout == "log" and self.can_group(recipe)
        ranges = self.by_key(recipe, request.mappers) if recipe.basket else self.by_position(request.mappers)
        if is_grouped:
            has_key = " AND ".join(f"{self.compared(column, recipe)} IS NOT NULL" for column in recipe.basket)
            is_return = f"coalesce({self.quoted(recipe.quantity)} <= 0, false)" if recipe.quantity else "false"
            kept = f"{has_key} AND NOT {is_return}"
            relations = [self.grouped(recipe, f"{kept} AND ({each})", request.with_keys) for each in ranges]
            (counts,) = self.ask(
                f"SELECT count({self.compared(recipe.item or '', Recipe('log'))}) FILTER (WHERE NOT ({has_key})), "
                f"count(*) FILTER (WHERE {has_key}) FROM {self.relation} WHERE NOT ({kept})"
            )
            skipped = {
                reason: rows for reason, rows in zip((recipe.keyless, recipe.returned), counts, strict=True) if rows
            }
            recipe = replace(recipe_for_reading(recipe), basket=("basket",) if request.with_keys else ())
        else:
            relations = [f"(SELECT * FROM {self.relation} WHERE {each}) AS split" for each in ranges]
        ((snapshot,),) = self.ask("SELECT pg_export_snapshot()")
        return Division([QuerySplit(self.name, snapshot, relation) for relation in relations], recipe, skipped)

    def can_group(self, recipe: Recipe) -> bool:
        """Dates and quantities that are text have many spellings, so the job reads those and groups the rows itself."""
        if recipe.particulars.time or recipe.particulars.where or recipe.extras != Extras():
            return False
        has_typed_dates = all(self.column_types[each.column] == "date" for each in recipe.particulars.key_dates)
        return has_typed_dates and (not recipe.quantity or self.column_types.get(recipe.quantity) in NUMBER_TYPES)

    def compared(self, column: str, recipe: Recipe) -> str:
        """SQL for a key's column as `layouts/keys.py` compares it, and NULL where that is blank."""
        if self.column_types[column] in BARE_TYPES:
            return self.quoted(column)
        text, spaces = f'{self.as_key(column)}::text COLLATE "C"', keys.ASCII_SPACES
        if self.connection.get_parameter_status("server_encoding") == "UTF8":
            text, spaces = f"normalize(translate({text}, chr(160), ' '))", spaces + keys.wide_spaces()
        escaped = "".join(f"\\u{ord(space):04x}" for space in spaces)
        text = f"btrim({text}, E'{escaped}')"
        if recipe.normalises_keys:
            text = f"regexp_replace({text}, $${keys.WHOLE_NUMBER} $$, $$\\1$$, 'x')"
            text = f"regexp_replace({text}, $${keys.NULL} $$, '', 'x')"
        return f"NULLIF({text}, '')"

    def grouped(self, recipe: Recipe, condition: str, with_keys: bool) -> str:
        """A relation of the baskets whose rows meet the condition, in the form of stored ones."""
        assert recipe.item is not None
        parts = (
            self.as_key(each) if self.column_types[each] in BARE_TYPES else self.compared(each, recipe)
            for each in recipe.basket
        )
        key, weight = f"concat_ws('{keys.SHOWN_JOINT}', {', '.join(parts)})", "1"
        if recipe.weight is not None:
            column = self.quoted(recipe.weight)
            is_even = f"min({column}) = max({column}) AND count({column}) = count(*)"
            weight = f"CASE WHEN {is_even} THEN min({column})::text ELSE 'differs within basket ' || {key} END"
        cells = f"array_agg({self.quoted(recipe.item)}) AS items, {weight} AS weight"
        if with_keys:
            cells += f", {key} AS basket"
        groups = ", ".join(self.compared(column, recipe) for column in recipe.basket)
        return f"(SELECT {cells} FROM {self.relation} WHERE {condition} GROUP BY {groups}) AS split"

    def by_key(self, recipe: Recipe, mappers: int) -> list[str]:
        key = self.compared(recipe.basket[0], recipe)
        shares = ", ".join(str(mapper / mappers) for mapper in range(1, mappers))
        sample = f"SELECT {key} AS key FROM {self.relation} ORDER BY random() LIMIT {SAMPLED_KEYS}"
        quantiles = (
            f"SELECT percentile_disc(ARRAY[{shares}]::float8[]) WITHIN GROUP (ORDER BY key) FROM ({sample}) AS s"
        )
        found = self.ask(f"SELECT quote_literal(edge) FROM unnest(({quantiles})) AS edge")
        return between(key, list(dict.fromkeys(edge for (edge,) in found)))

    def by_position(self, mappers: int) -> list[str]:
        """A plain table is cut by its pages. Anything else has only its rows' hashes to go by."""
        pages = self.ask(
            "SELECT pg_relation_size(oid) / current_setting('block_size')::int FROM pg_class "
            "WHERE oid::regclass::text = %s AND relkind IN ('r', 'm')",
            self.relation,
        )
        if pages:
            return between("ctid", [f"'({pages[0][0] * mapper // mappers},0)'" for mapper in range(1, mappers)])
        row = f"ROW({', '.join(map(self.quoted, self.column_types))})::text"
        return [f"mod(hashtext({row}) & 2147483647, {mappers}) = {mapper}" for mapper in range(mappers)]


def between(key: str, edges: list[str]) -> list[str]:
    """Conditions that every row meets exactly one of."""
    if not edges:
        return ["true"]
    inner = [f"{key} >= {low} AND {key} < {high}" for low, high in pairwise(edges)]
    return [f"{key} < {edges[0]} OR {key} IS NULL", *inner, f"{key} >= {edges[-1]}"]
