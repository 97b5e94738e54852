"""A user's condition in SQL, judged row by row. DuckDB evaluates it, and it can read nothing but the row."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from kavosh.common import arrays
from kavosh.errors import OptionError

ROW_NUMBER = "kavosh row number"
EQUALITIES = ("COMPARE_EQUAL", "COMPARE_NOTEQUAL", "COMPARE_IN", "COMPARE_NOT_IN")
CHANGING = ("random", "uuid", "gen_random_uuid", "now", "today", "get_current_timestamp")
SEALED: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "threads": 1,
    "lock_configuration": True,
}


class Condition:
    """`purpose` names the option or the method that it was given to."""

    def __init__(self, sql: str, purpose: str) -> None:
        self.sql, self.purpose = sql, purpose
        self._database = duckdb.connect(config=SEALED)
        statement = f"SELECT 1 WHERE {sql}\n"
        ((parsed,),) = self._database.execute("SELECT json_serialize_sql(?)", [statement]).fetchall()
        if (tree := json.loads(parsed)).get("error_type") == "parser":
            raise self.refusal(tree["error_message"])
        self._tree, self._parts = tree, list(parts_of(tree))
        selects = sum(str(part.get("type")).endswith("_NODE") for part in self._parts)
        if len(tree.get("statements", ())) != 1 or selects != 1:
            raise self.refusal("it must be one condition on the row's own columns")
        if changing := [part["function_name"] for part in self._parts if part.get("function_name") in CHANGING]:
            raise self.refusal(f"{changing[0]}() would differ from one pass over the rows to the next")

    @property
    def columns(self) -> list[str]:
        """The names that it refers to, as it spells them."""
        names = (part["column_names"][0] for part in self._parts if part.get("class") == "COLUMN_REF")
        return list(dict.fromkeys(names))

    def constants_beside(self, column: str) -> list[tuple[str, Any]]:
        """The texts and numbers that a column is compared with, each after "=" for equality, or "<" for order."""
        found = []
        for part in self._parts:
            operands = [part.get(side) for side in ("left", "right", "input", "lower", "upper")] + part.get(
                "children", []
            )
            is_comparison = part.get("class") in ("COMPARISON", "BETWEEN") or part.get("type") in EQUALITIES
            if is_comparison and any(each and each.get("column_names") == [column] for each in operands):
                values = (self._constant(each) for each in operands if each and each["class"] == "CONSTANT")
                found += [("=" if part["type"] in EQUALITIES else "<", each) for each in values if each is not None]
        return found

    def _constant(self, part: dict[str, Any]) -> str | float | None:
        """The tree's own form of one differs between DuckDB's versions, so have it spelled in SQL again."""
        spelled = self._spelled(part)
        if spelled.startswith("'"):
            return spelled[1:-1].replace("''", "'")
        return float(spelled) if spelled[-1].isdigit() else None

    def _spelled(self, part: dict[str, Any]) -> str:
        (statement,) = self._tree["statements"]
        alone = self._tree | {"statements": [statement | {"node": statement["node"] | {"where_clause": part}}]}
        ((sql,),) = self._database.execute("SELECT json_deserialize_sql(?)", [json.dumps(alone)]).fetchall()
        return str(sql.partition(" WHERE ")[2])

    def on_columns(self, is_known: Callable[[str], bool]) -> str | None:
        """A condition on the known columns alone that holds wherever this one does. None holds everywhere.

        >>> Condition("dt = 1 AND (sku = 2 OR dt = 3)", "--where").on_columns("dt".__eq__)
        '(dt = 1)'
        """

        def weakened(part: dict[str, Any]) -> str | None:
            if all(is_known(each["column_names"][0]) for each in parts_of(part) if each.get("class") == "COLUMN_REF"):
                return self._spelled(part)
            if part["class"] != "CONJUNCTION":
                return None
            parts, word = list(map(weakened, part["children"])), part["type"].removeprefix("CONJUNCTION_")
            kept = list(filter(None, parts))
            if not kept or (word == "OR" and None in parts):
                return None
            return f"({f' {word} '.join(kept)})" if len(kept) > 1 else kept[0]

        return weakened(self._tree["statements"][0]["node"]["where_clause"])

    def check_functions(self) -> None:
        """For a condition that a server is to evaluate, whose own functions may read files and other tables."""
        known = {name for (name,) in self._database.execute("SELECT function_name FROM duckdb_functions()").fetchall()}
        for part in self._parts:
            if part.get("class") == "FUNCTION" and part["function_name"] not in known:
                raise self.refusal(f"it has no function {part['function_name']}. The server's own are for --query")

    @property
    def _as_a_test(self) -> str:
        """Whatever its type. As in any condition, a sum or a window over other rows is then an error."""
        return f"({self.sql}\n) IS NULL"

    def takes(self, types: dict[str, pa.DataType]) -> bool:
        """Whether its functions and operators exist for columns of these types."""
        try:
            self._database.from_arrow(pa.schema(types | {ROW_NUMBER: pa.int64()}).empty_table()).filter(self._as_a_test)
        except duckdb.Error:
            return False
        return True

    def holds(self, table: pa.Table) -> np.ndarray:
        """For each row, whether it is true: not false, and not NULL."""
        numbered = table.append_column(ROW_NUMBER, arrays.to_arrow(np.arange(len(table))))
        try:
            with self._database.cursor() as cursor:  # Each thread needs its own.
                meeting = cursor.from_arrow(numbered).filter(self.sql).project(f'"{ROW_NUMBER}"').fetchnumpy()
        except duckdb.Error as error:
            raise self.refusal(str(error).splitlines()[0]) from None
        holds = np.zeros(len(table), np.bool_)
        holds[meeting[ROW_NUMBER]] = True
        return holds

    def numbers(self, table: pa.Table) -> np.ndarray:
        """For an expression that is a number, its value in each row, with 0 for NULL."""
        try:
            with self._database.cursor() as cursor:
                (rows := cursor.from_arrow(table)).filter(self._as_a_test)
                values = rows.project(f"coalesce(CAST(({self.sql}\n) AS DOUBLE), 0) AS value")
                return values.fetchnumpy()["value"]
        except duckdb.Error as error:
            raise self.refusal(f"it must give a number for each row ({str(error).splitlines()[0]})") from None

    def refusal(self, reason: str) -> OptionError:
        return OptionError(f"{self.purpose} cannot use {self.sql!r}: {reason.rstrip('.')}.")


def parts_of(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from parts_of(branch)
