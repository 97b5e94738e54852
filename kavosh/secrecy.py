"""Take the secrets out of whatever is shown or stored."""

import re

SECRET_PARAMETER = r"[\w-]*(?:password|passwd|pwd|secret|token|scram_\w+_key)[\w-]*"
# People seldom escape an @ or a / in a password, so it runs to the last @ before the query. A port is no password.
USER_PASSWORD = re.compile(r"(://[^:/?\[]*):(?!\d+[^?@]*\?)[^@]*@(?:[^?]*@)?")


def is_secret(parameter: str) -> bool:
    return bool(re.fullmatch(SECRET_PARAMETER, parameter, re.IGNORECASE))


def shown(argument: str) -> str:
    """One URL or command-line argument, which may hold spaces, without its secrets."""
    if "://" in argument:
        argument = re.sub(rf"(?i)([?&;]{SECRET_PARAMETER}=)[^&]*", r"\1", argument)
        argument = USER_PASSWORD.sub(r"\1@", argument)
    return re.sub(r"\b((?:ssl)?password=)(?:'[^']*'|[^\s&']+)", r"\1", argument)  # libpq's other way to write one.


def without_secrets(text: str) -> str:
    """For a message, in which a URL ends at a space."""
    return re.sub(r"\S*(?:://|password=)\S*", lambda word: shown(word[0]), text)
