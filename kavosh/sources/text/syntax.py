"""What a file's lines are made of: directives, comments, SPMF's marks, and cells between delimiters."""

import re

from kavosh.options.options import Options
from kavosh.sources.dialect import Dialect
from kavosh.sources.rows import SPACES
from kavosh.sources.source import SAMPLE_ROWS
from kavosh.sources.text.delimiters import choose_delimiter, rivals_of
from kavosh.sources.text.excerpts import spread

# A mark alone may begin an item, as in #1001 or #summer, unless all items are numbers.
COMMENT, COMMENT_AMONG_NUMBERS = r"[#%]+(?=[ \r\n])", "[#%@]"
SPARK_PART = re.compile(r"part-\d{5}-[0-9a-f-]{36}[-.]c\d{3}\.csv")
SPMF_LINES = {
    "utilities": re.compile(r"\d[\d ]*:-?[\d.]+:-?\d[\d. -]*(:[\d. -]+)?\s*"),
    "sequences": re.compile(r"[\d <>\[\]-]* -2( +SUtility:\d+)?\s*"),
}


def dialect_of_lines(
    encoding: str, lines: list[str], later: list[list[str]], options: Options, like: Dialect | None
) -> Dialect:
    """All but what depends on the header."""
    top, delimiter, item_names = read_preamble(lines, options)
    judged = [line for stretch in spread(lines[top:], later, SAMPLE_ROWS // 2) for line in stretch]
    body = [line for line in judged if line[0] not in "#%@" and not line.isspace()]
    spmf = next((kind for kind, line in SPMF_LINES.items() if body and all(map(line.fullmatch, body))), "")
    if spmf == "utilities" and not any(" " in line.partition(":")[0] for line in body):
        spmf = ""  # Times of day.
    is_numeric = bool(spmf or item_names) or (bool(body) and all(re.fullmatch(r"[\d\s]+", line) for line in body[:50]))
    has_comments = any(re.match(COMMENT, line) for line in lines[options.skip_lines or 0 : top])
    # Further down, it may be an item such as "# 2 pencil", which would recur.
    marked, text = [line for line in judged if re.match(COMMENT, line)][:10], "".join(judged)
    has_comments |= bool(marked) and all(text.count(re.split(r"[,;|\t\r\n]", line)[0]) == 1 for line in marked)
    comment = COMMENT_AMONG_NUMBERS if is_numeric else COMMENT if has_comments else ""
    if options.header:
        comment = ""
    judged = [line for line in judged if not (comment and re.match(comment, line))]
    rivals = []
    if spmf and delimiter in (None, SPACES):
        delimiter = SPACES
    elif not delimiter:
        delimiter = choose_delimiter(judged, like)
        rivals = rivals_of(delimiter, judged)
    if delimiter == SPACES and not (comment or options.header):
        comment = COMMENT
    return Dialect(
        encoding,
        delimiter,
        top,
        spaced_quotes=any(f'{delimiter} "' in line for line in judged),
        item_names=item_names,
        spmf=spmf if delimiter == SPACES else "",
        comment=comment,
        rivals=rivals,
    )


def read_preamble(lines: list[str], options: Options) -> tuple[int, str | None, dict[str, str]]:
    """Pass over Excel's `sep=` line, SPMF's directives and comments. Returns their number and what they declare."""
    top, delimiter, item_names = options.skip_lines or 0, options.delimiter, {}
    for number, line in enumerate(lines[top:], top):
        if line.isspace():
            continue
        if declared := re.fullmatch(r'"?sep=(.)"?', line.rstrip("\r\n")):
            delimiter = delimiter or declared[1]
        elif named := re.fullmatch(r"@ITEM=(\d+)=(.*)", line.rstrip("\r\n")):
            delimiter, item_names[named[1]] = delimiter or SPACES, named[2]
        elif not line.startswith("@CONVERTED_FROM") and (options.header or not re.match(COMMENT, line)):
            break
        top = number + 1
    return top, delimiter, item_names


def escapes_quotes(name: str, lines: list[str], dialect: Dialect) -> bool:
    """Spark writes 12" pizza as "12\\" pizza". Its parts are known by their names too, since a sample may have none."""
    if dialect.delimiter == SPACES:
        return False
    text, ends = "".join(lines), rf"\r\n{re.escape(dialect.delimiter)}"
    if re.search(rf'(^|[{ends}])"[^"]*\\"([^"{ends}]|"[{ends}])', text) if '\\"' in text else None:
        return not re.search(rf'[^\\"{ends}]""[^{ends}]', text)
    return bool(SPARK_PART.search(name)) and '\\"' not in text and not re.search(rf'[^{ends}]""', text)
