"""Fit a model."""

from typing import Any

from kavosh.api.results import Model
from kavosh.common.version import MODEL_VERSION
from kavosh.learning.fitting import learn
from kavosh.mining.summary import describe_input, describe_jobs
from kavosh.options.commands import Fit, takes
from kavosh.options.groups import Recency, Targeting
from kavosh.options.options import Options
from kavosh.runners.registry import runner_for


@takes(Fit)
def fit(data: Any, **options: Any) -> Model:
    """Learn a model of weighted rules, which tunes itself. It makes offers or, with a `target`, gives its probability.

    >>> model = fit([["tea", "milk"]] * 30 + [["beer", "crisps"]] * 40 + [["tea", "jam", "milk"]] * 10)
    >>> [(offer.item, offer.because) for offer in model.recommend(["tea"], n=1)]
    [('milk', ['tea'])]
    """
    return fitted(data, Options.parse("fit", options))


def fitted(data: Any, options: Options) -> Model:
    input, read, sample, jobs = runner_for(options).sample(data, options)
    table, dictionary, details, notes = learn(sample, read, input.recipe, options)
    parameters = {
        "format": "model",
        "model": {"version": MODEL_VERSION, "rules": len(table), **details},
        "input": input.name,
        "skipped": dictionary.skipped,
        "rows": len(table),
        "baskets": dictionary.baskets,
        "options": options.given(Targeting, Recency),
        "recipe": input.recipe.to_json(),
        "passes": list(jobs),
        "summary": [*describe_input(input.name, input.recipe, dictionary), *notes, *describe_jobs(list(jobs))],
    }
    return Model(table, parameters, options.threads, input.files)
