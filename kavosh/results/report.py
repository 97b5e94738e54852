"""One offline HTML page about a result, for someone who did not mine it.

The page's behaviour is all declared to libraries: DataTables (through ITables) and Vega-Lite (through Altair).
"""

import html
import json
from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from kavosh.common.phrases import counted, printable
from kavosh.errors import missing_extra
from kavosh.results import display, tables

try:
    import altair as alt
    import itables
    import networkx
    import pandas as pd
    import vl_convert  # noqa: F401 (Altair takes its offline bundle from here)
except ImportError:
    raise missing_extra("A report", "report") from None

ROWS_SHOWN, RULES_IN_NETWORK, ITEMSETS_IN_CHART = 1000, 25, 25


def page(best: pa.Table, total: int, parameters: dict[str, Any], by: str) -> str:
    """`best` holds the first `ROWS_SHOWN` rows of `total`."""
    rows, noun = tables.decoded(best).to_pylist(), parameters["format"].removesuffix("s")
    extent = f"{counted(total, noun)} from {counted(parameters['baskets'], 'basket')}."
    charts, table = (about_rules if noun == "rule" else about_itemsets)(rows) if rows else ("", "")
    facts = {"extent": extent, "total": total, "shown": len(rows), "by": by, "noun": noun}
    return display.rendered(
        "report.html", **facts, charts=charts, table=table, summary=map(printable, parameters["summary"])
    )


def in_words(rule: dict[str, Any]) -> str:
    def both(items: Iterable[Any], joint: str = " and ") -> str:
        return joint.join(printable(str(item)) for item in items)

    without = f" but without {both(rule['antecedent_absent'], ' or ')}" if rule.get("antecedent_absent") else ""
    verb = "lack" if rule.get("consequent_absent") else "also have"
    return (
        f"Of the {counted(rule['antecedent_count'], 'basket')} with {both(rule['antecedent'])}{without}, "
        f"{rule['count']:,} ({rule['confidence']:.0%}) {verb} {both(rule['consequent'])}. "
        f"That is {rule['lift']:,.1f} times the rate among all baskets."
    )


def about_rules(rules: list[dict[str, Any]]) -> tuple[str, str]:
    """The charts and the table, as HTML."""
    frame = pd.DataFrame(
        {
            "antecedent": display.cell(rule, "antecedent"),
            "consequent": display.cell(rule, "consequent"),
            "words": in_words(rule),
            **{name: rule[name] for name in ("count", "support", "confidence", "lift", "leverage")},
        }
        for rule in rules
    )
    opened = [
        f"<details><summary>{html.escape(rule['antecedent'])}</summary><p>{html.escape(rule['words'])}</p></details>"
        for _, rule in frame.iterrows()
    ]
    shown = {"If a basket has": opened, "it also has": frame["consequent"].map(html.escape), "Baskets": frame["count"]}
    shown |= {"Support, %": (100 * frame["support"]).round(3), "Confidence, %": (100 * frame["confidence"]).round(1)}
    shown |= {"Lift": frame["lift"].round(2), "Leverage, %": (100 * frame["leverage"]).round(3)}
    picked = alt.selection_point(name="picked", fields=["words"], empty=False, toggle=False, value=frame["words"][0])
    pair = scatter(frame, picked) | network(rules[:RULES_IN_NETWORK])
    charts = pair.resolve_legend(color="independent", stroke="independent") & sentence(frame, picked)
    return embedded(charts), table_of(pd.DataFrame(shown))


def scatter(frame: Any, picked: Any) -> Any:
    points = alt.Chart(frame, width=440, height=400, title="Support against confidence").mark_circle(opacity=0.8)
    return points.encode(
        alt.X("support", type="quantitative", scale=alt.Scale(type="log"), axis=alt.Axis(format="~%", tickCount=5)),
        alt.Y("confidence", type="quantitative", scale=alt.Scale(zero=False), axis=alt.Axis(format="%")),
        alt.Color("lift", type="quantitative", scale=alt.Scale(scheme="viridis", reverse=True)),
        size=alt.condition(picked, alt.value(320), alt.value(55)),
        tooltip=["antecedent:N", "consequent:N"],
    ).add_params(picked)


def sentence(frame: Any, picked: Any) -> Any:
    words = alt.Chart(frame[["words"]].drop_duplicates(), width=1000, height=44, view=alt.ViewBackground(stroke=None))
    lines = words.transform_filter(picked).transform_calculate(text="replace(datum.words, '. That is', '.\\nThat is')")
    return lines.mark_text(align="left", baseline="top", x=0, y=4, fontSize=15, limit=1080, lineBreak="\n").encode(
        text="text:N"
    )


def network(rules: list[dict[str, Any]]) -> Any:
    """Each rule is a small node, joined to the items of its two sides."""
    graph = networkx.DiGraph()
    for number, rule in enumerate(rules):
        graph.add_edges_from((printable(str(item)), number) for item in rule["antecedent"])
        graph.add_edges_from(
            (number, ("not " if rule.get("consequent_absent") else "") + printable(str(item)))
            for item in rule["consequent"]
        )
    places = networkx.forceatlas2_layout(graph.to_undirected(), max_iter=300, strong_gravity=True, seed=0)
    nodes = pd.DataFrame(
        {
            "x": x,
            "y": y,
            "item": node if isinstance(node, str) else None,
            "words": node if isinstance(node, str) else in_words(rules[node]),
        }
        for node, (x, y) in places.items()
    )
    lines = pd.DataFrame(
        {
            "x": places[a][0],
            "y": places[a][1],
            "x2": places[b][0],
            "y2": places[b][1],
            "side": "if" if isinstance(a, str) else "then",
        }
        for a, b in graph.edges
    )
    at = (
        alt.X("x:Q", axis=None, scale=alt.Scale(zero=False, padding=45)),
        alt.Y("y:Q", axis=None, scale=alt.Scale(zero=False, padding=20)),
    )
    colours = alt.Stroke(
        "side:N",
        scale=alt.Scale(domain=["if", "then"], range=["#b9c2cc", "#e07b39"]),
        legend=alt.Legend(title=None, orient="bottom"),
    )
    dots = alt.Chart(nodes).encode(*at, tooltip="words:N")
    items = dots.transform_filter("isValid(datum.item)")
    return alt.layer(
        alt.Chart(lines).mark_rule().encode(*at, colours, x2="x2:Q", y2="y2:Q"),
        dots.transform_filter("!isValid(datum.item)").mark_circle(size=35, color="#56626f"),
        items.mark_circle(size=130, color="#2f6fad", opacity=1),
        items.mark_text(dy=-12, fontSize=11, limit=150).encode(text="item:N"),
    ).properties(width=520, height=400, title=f"The strongest {counted(len(rules), 'rule')}, each a grey dot")


def about_itemsets(itemsets: list[dict[str, Any]]) -> tuple[str, str]:
    frame = pd.DataFrame(
        {"items": display.cell(row, "items"), "count": row["count"], "support": row["support"]} for row in itemsets
    )
    bars = alt.Chart(frame[:ITEMSETS_IN_CHART], width=700).mark_bar()
    bars = bars.encode(
        alt.X("count:Q", title="baskets"), alt.Y("items:N", sort=None, title=None, axis=alt.Axis(labelLimit=350))
    )
    shown = {
        "Items": frame["items"].map(html.escape),
        "Baskets": frame["count"],
        "Support, %": (100 * frame["support"]).round(3),
    }
    return embedded(bars), table_of(pd.DataFrame(shown))


class InertJson(json.JSONEncoder):
    """JSON that cannot close the script element that it stands in."""

    def encode(self, value: Any) -> str:
        return super().encode(value).replace("<", "\\u003c")


def embedded(chart: Any) -> str:
    settings = {"embed_options": {"actions": False, "renderer": "svg"}, "json_kwds": {"cls": InertJson}}
    whole = chart.to_html(inline=True, **settings)
    # Altair's offline form is always a whole page, and a browser takes the parts of one anywhere.
    return whole[whole.index("<head>") + len("<head>") : whole.rindex("</body>")].replace("</head>\n<body>", "", 1)


def table_of(frame: Any) -> str:
    """The frame's text must be escaped already."""
    library = itables.javascript.generate_init_offline_itables_html(itables.options.dt_bundle)
    layout = {"top1": "searchBuilder", "topStart": "pageLength", "topEnd": "search"}
    looks = {
        "classes": "display compact",
        "style": "width:100%",
        "showIndex": False,
        "display_logo_when_loading": False,
    }
    looks["language"] = {"searchBuilder": {"title": "", "add": "Add a filter"}}
    return library + itables.to_html_datatable(
        frame, connected=False, allow_html=True, maxBytes=0, layout=layout, **looks
    )
