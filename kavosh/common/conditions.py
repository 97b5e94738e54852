"""A user's condition in SQL, judged row by row. DuckDB evaluates it, and it can read nothing but the row."""

import json
from collections.abc import Iterator
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from kavosh.common import arrays
from kavosh.errors import OptionError

ROW_NUMBER = "kavosh row number"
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
        self._parts = list(parts_of(tree))
        if len(tree.get("statements", ())) != 1 or any(part.get("class") == "SUBQUERY" for part in self._parts):
            raise self.refusal("it must be one condition on the row's own columns")

    @property
    def columns(self) -> list[str]:
        """The names that it refers to, as it spells them."""
        names = (part["column_names"][0] for part in self._parts if part.get("class") == "COLUMN_REF")
        return list(dict.fromkeys(names))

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

    def refusal(self, reason: str) -> OptionError:
        return OptionError(f"{self.purpose} cannot use {self.sql!r}: {reason.rstrip('.')}.")


def parts_of(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from parts_of(branch)
