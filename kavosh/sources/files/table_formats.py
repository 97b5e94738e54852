"""Tables whose folders also hold old, deleted or unfinished files, which only their metadata tells apart."""

import re
from collections.abc import Callable

from kavosh.errors import InputError
from kavosh.storage.system import Entry

DELTA_LOG = "_delta_log"
# The write ids have seven digits, which a date has not.
ACID_FOLDER = re.compile(r"(base_\d{7}|(delete_)?delta_\d{7}_\d{7}(_\d{4})?)(_v\d+)?|_orc_acid_version")


def refuse_unreadable(folder: str, held: list[Entry], children: Callable[[str], list[Entry]]) -> None:
    by_name = {each.name: each for each in held}
    if ".hoodie" in by_name:
        raise refusal(folder, "a Hudi table")
    if any(map(ACID_FOLDER.fullmatch, by_name)):
        raise refusal(folder, "a transactional (ACID) table of Hive's")
    metadata = by_name.get("metadata")
    # Delta can keep Iceberg's metadata beside its own.
    described = children(metadata.location) if metadata and metadata.is_folder and DELTA_LOG not in by_name else []
    if any(".metadata.json" in each.name for each in described):
        raise refusal(folder, "an Iceberg table")


def refusal(folder: str, kind: str) -> InputError:
    return InputError(
        f"{folder} is {kind}, which Kavosh cannot read: its files hold rows that are no longer in it. Export it "
        "with INSERT OVERWRITE DIRECTORY ... STORED AS PARQUET, or pass its rows from Python as an Arrow stream."
    )
