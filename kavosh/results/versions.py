"""The format version that a stored result is stamped with."""

from typing import Any

from kavosh.baskets.recipe import NEWEST_FORMAT, format_version
from kavosh.common.version import MODEL_VERSION
from kavosh.errors import check_version

FORMATS_OF_VERSION_1 = ("itemsets", "rules", "recommendations")


def version_of(parameters: dict[str, Any]) -> int:
    """The oldest that can hold it."""
    is_new = parameters["format"] not in FORMATS_OF_VERSION_1 or parameters.get("labelled") or "groups" in parameters
    return 2 if is_new else format_version(parameters.get("recipe"))


def check_versions(name: object, parameters: dict[str, Any]) -> None:
    """It takes the stamp out of them. A model has one of its own too, for what its weights mean."""
    check_version(name, parameters.pop("version"), NEWEST_FORMAT)
    if "model" in parameters:
        check_version(f"The model in {name}", parameters["model"]["version"], MODEL_VERSION)
