"""A PostgreSQL table, view or query as an input. It is read in one read-only snapshot."""

import weakref
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from kavosh.baskets.recipe import Recipe, find_columns, fold
from kavosh.common import arrays
from kavosh.common.servers import Server
from kavosh.errors import InputError, OptionError
from kavosh.layouts.filtering import condition_of
from kavosh.options.options import Options
from kavosh.sources.columnar import Batches
from kavosh.sources.source import SAMPLE_ROWS
from kavosh.stores.postgres import connect, copy_out, quoted, talking_to

# Any other type is read as its text.
ARROW_TYPES = dict.fromkeys(("int2", "int4", "int8"), pa.int64()) | dict.fromkeys(("float4", "float8"), pa.float64())
ARROW_TYPES |= {"bool": pa.bool_()}
# Equal values of these types can be spelt in several ways. A key is read in one.
KEY_SPELLINGS = {"numeric": "trim_scale({})", "citext": "lower({}::text)", "float4": "({} + 0)", "float8": "({} + 0)"}
# ASCII's record separator, which parts an array's elements without any quoting.
JOINT = "\x1e"


class Query(Batches):
    """`relation` is SQL that may follow FROM, with its own alias."""

    def __init__(self, server: Server, name: str, relation: str = "", snapshot: str | None = None) -> None:
        self.server: Server = server
        self.name, self.relation = name, relation
        with talking_to(server, InputError):
            self.connection = connect(server)
            weakref.finalize(self, self.connection.close)
            self.connection.set_session(isolation_level="REPEATABLE READ", readonly=True)
        if snapshot:
            self.ask("SET TRANSACTION SNAPSHOT %s", snapshot)
        # The driver's transaction is idle for as long as the jobs that borrow its snapshot run.
        self.ask("SET LOCAL DateStyle = ISO; SET LOCAL idle_in_transaction_session_timeout = 0")

    @classmethod
    def of(cls, server: Server, options: Options) -> Self:
        if (options.table is None) == (options.query is None):
            raise OptionError(f"{server} needs either --table NAME or --query SQL.")
        if options.query is not None:
            source = cls(server, f"the query on {server}", f"({options.query.strip().rstrip(';')}\n) AS input")
        else:
            source = cls(server, f"{options.table} on {server}")
            source.relation = source.find_table(options.table or "")
        # A catalogue's columns are not in the server.
        names = condition_of(options.where).columns if options.where and options.catalogue else []
        if options.where is not None and {*map(fold, names)} <= {*map(fold, source.column_types if names else ())}:
            source.keep_only(options.where)
        return source

    def keep_only(self, where: str) -> None:
        """The server heeds the letter case of a column's name, so the condition's own spellings become aliases."""
        condition, columns = condition_of(where), list(self.column_types)
        condition.check_functions()
        aliases = {
            alias: column
            for name, column in zip(condition.columns, find_columns(condition.columns, columns, self.name), strict=True)
            for alias in (name, name.lower())
            if alias not in columns
        }
        listed = ", ".join(f"whole.{self.quoted(column)} AS {self.quoted(alias)}" for alias, column in aliases.items())
        rows = f"(SELECT * FROM {self.relation}) AS whole, LATERAL (SELECT {listed}) AS aliases"
        self.relation = f"(SELECT whole.* FROM {rows} WHERE ({where}\n)) AS input"
        self.name, self.is_filtered = f"{self.name} where {where}", True

    def ask(self, statement: str, *parameters: Any) -> list[tuple[Any, ...]]:
        with talking_to(self.server, InputError), self.connection.cursor() as cursor:
            cursor.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else []

    def find_table(self, name: str) -> str:
        """The name as written or in lower case, alone or after a schema. It is never run as SQL."""
        for spelling in (name, name.lower()):
            for parts in ([spelling], [part.strip('"') for part in spelling.split(".", 1)]):
                ((found,),) = self.ask("SELECT to_regclass(%s)::text", ".".join(map(self.quoted, parts)))
                if found:
                    return found
        raise InputError(f"{self.server} has no table or view {name!r}. Write SCHEMA.NAME if it is in another schema.")

    @cached_property
    def column_types(self) -> dict[str, str]:
        """As pg_type names them, where an array of int4 is _int4."""
        with talking_to(self.server, InputError), self.connection.cursor() as cursor:
            cursor.execute(f"SELECT * FROM {self.relation} LIMIT 0")
            codes = {column.name: column.type_code for column in cursor.description}
        names = dict(
            self.ask("SELECT oid::int8, typname FROM pg_type WHERE oid = ANY(%s::oid[])", list(codes.values()))
        )
        return {column: names[code] for column, code in codes.items()}

    def batches(self, recipe: Recipe | None) -> Iterator[pa.Table]:
        types = self.column_types
        if recipe and recipe.item is not None:
            types = {name: types[name] for name in find_columns(recipe.needed_columns, list(types), self.name)}
        keys = find_columns(recipe.basket, list(types), self.name) if recipe else []
        cells = (self.as_key(name) if name in keys else self.as_cell(name) for name in types)
        select = f"SELECT {', '.join(cells)} FROM {self.relation}"
        if recipe is None:
            select += f" LIMIT {SAMPLE_ROWS}"
        schema = pa.schema({name: ARROW_TYPES.get(type, pa.string()) for name, type in types.items()})
        with talking_to(self.server, InputError):
            tables = (with_types(table, types) for table in copy_out(self.connection, select, schema))
            # A sample is read to its end, because stopping a COPY would spoil the transaction.
            yield from tables if recipe else list(tables)

    def quoted(self, name: str) -> str:
        return quoted(name, self.connection)

    def as_cell(self, column: str) -> str:
        if self.column_types[column].startswith("_"):
            return f"array_to_string({self.quoted(column)}::text[], chr({ord(JOINT)}))"
        return self.quoted(column)

    def as_key(self, column: str) -> str:
        return KEY_SPELLINGS.get(self.column_types[column], "{}").format(self.as_cell(column))


def with_types(table: pa.Table, types: dict[str, str]) -> pa.Table:
    for place, (name, type) in enumerate(types.items()):
        if type == "date":
            table = table.set_column(place, name, typed(table[name], type))
        elif type[0] == "_":
            lists = pc.split_pattern(table[name].combine_chunks(), JOINT)
            items = typed(pc.if_else(pc.equal(lists.values, arrays.text("")), pa.nulls(1)[0], lists.values), type[1:])
            table = table.set_column(place, name, pa.ListArray.from_arrays(lists.offsets, items, mask=lists.is_null()))
    return table


def typed(texts: pa.Array, type: str) -> pa.Array:
    """Dates stay text if one of them is infinity, or lies outside the years that Python has."""
    if type == "date" and pc.all(pc.match_substring_regex(texts, r"^\d{4}-\d\d-\d\d$"), min_count=0).as_py():
        return texts.cast(pa.date32())
    return texts.cast(ARROW_TYPES.get(type, pa.string()))
