"""The columns of TPC-DS that the view reads, and the files that hold a table."""

import re
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from kavosh.baskets import cells
from kavosh.common import arrays
from kavosh.errors import InputError
from kavosh.kernels.types import Ints
from kavosh.sources.source import Piece

# dsdgen writes no header, so a .dat file's columns go by their place, from 1.
PLACES = {
    "ss_item_sk": 3, "ss_customer_sk": 4, "ss_cdemo_sk": 5, "ss_ticket_number": 10,
    "ws_item_sk": 4, "ws_bill_customer_sk": 5, "ws_bill_cdemo_sk": 6, "ws_order_number": 18,
    "i_item_sk": 1, "i_brand": 9, "i_class": 11, "i_category": 13,
    "c_customer_sk": 1, "c_current_cdemo_sk": 3,
    "cd_demo_sk": 1, "cd_gender": 2, "cd_marital_status": 3, "cd_education_status": 4, "cd_purchase_estimate": 5,
    "cd_credit_rating": 6, "cd_dep_count": 7, "cd_dep_employed_count": 8, "cd_dep_college_count": 9,
}  # fmt: skip
DAT_OPTIONS: dict[str, Any] = {"delimiter": "|", "header": False, "encoding": "latin-1"}
NULL = 0  # Keys start at 1.


class Channel(NamedTuple):
    """A table of sales, and its columns. Both channels number their tickets from 1, so one's are shifted."""

    table: str
    ticket: str
    customer: str
    item: str
    demographics: str
    ticket_shift: int


CHANNELS = {
    "store": Channel("store_sales", "ss_ticket_number", "ss_customer_sk", "ss_item_sk", "ss_cdemo_sk", 0),
    "web": Channel("web_sales", "ws_order_number", "ws_bill_customer_sk", "ws_item_sk", "ws_bill_cdemo_sk", 10**12),
}
SALES = tuple(channel.table for channel in CHANNELS.values())
DIMENSIONS = ("item", "customer_demographics", "customer")


def files_of(table: str, locations: list[str], warehouse: str) -> list[str]:
    """As dsdgen and tpcgen-cli name a table's parts, or anything in a folder of the table's name."""
    part = re.compile(rf"{table}(\.\d+|_\d+_\d+)?\.(dat|parquet)(\.\w+)?", re.IGNORECASE)
    inside = [each for each in locations if PurePosixPath(each).parent.name.lower() == table]
    if found := inside or [each for each in locations if part.fullmatch(PurePosixPath(each).name)]:
        return found
    raise InputError(f"{warehouse} has no {table}.dat, {table}.parquet or folder {table}. Fill it with cluster/tpcds.")


def read(piece: Piece, columns: list[str]) -> list[pa.Array]:
    return piece.read([str(PLACES[name]) for name in columns] if piece.is_text else columns)


def as_text(column: pa.Array) -> pa.Array:
    """Trimmed, and null where it is blank."""
    texts = pc.utf8_trim_whitespace(column.cast(pa.string()))
    return pc.if_else(pc.equal(texts, arrays.text("")), pa.nulls(1, pa.string())[0], texts)


def as_keys(column: pa.Array, source: str) -> Ints:
    try:
        return arrays.filled((as_text(column) if cells.is_text(column.type) else column).cast(pa.int64()), NULL)
    except pa.ArrowInvalid as error:
        raise InputError(f"{source} has a key that is no number ({error}). Is it the table it is named for?") from None
