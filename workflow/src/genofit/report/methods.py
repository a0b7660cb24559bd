"""A methods paragraph that says what this run did, and nothing that it did not."""

from genofit.models.chunked.method import ChunkMethod
from genofit.progress import counted
from genofit.report.data import Results
from genofit.report.words import listed

MOST_NAMED_COVARIATES = 12
LEAST = {
    "min_maf": "a minor allele frequency",
    "min_mac": "a minor allele count",
    "min_hwe_p": "an exact Hardy-Weinberg p-value",
    "min_info": "an imputation r²",
}
QUALITY = ("constant", "max_missing", *LEAST)


def methods(results: Results) -> str:
    parts = [_trained(results), _statistics(results) if results.traits else ""]
    if results.models:
        parts[:0] = [_data(results), _covariates(results), _validation(results), *_models(results)]
    return " ".join(filter(None, parts))


def _trained(results: Results) -> str:
    if not (names := [f"“{name}”" for name in results.config["trained"]]):
        return ""
    return (
        f"We scored {counted(len(results.matches), 'cohort')} with {listed(names)}, fitted "
        f"elsewhere, using genofit {results.versions['genofit']}."
    )


def _data(results: Results) -> str:
    samples, variants = results.config["samples"], results.config["variants"]
    removed = ["variants that did not vary"]
    for key, what in LEAST.items():
        if variants[key]:
            removed.append(f"variants with {what} below {variants[key]:g}")
    for noun, settings in (("variants", variants), ("samples", samples)):
        if settings["max_missing"] < 1:
            removed.append(f"{noun} missing over {100 * settings['max_missing']:g}% of their calls")
    chosen = [
        noun
        for noun, counts in results.excluded.items()
        if any(reason.split(".")[-1] not in QUALITY for reason in counts)
    ]
    if chosen:
        removed.insert(0, f"{listed(chosen)} outside a chosen subset")
    return (
        f"We analysed {counted(results.n_samples, 'sample')} and "
        f"{counted(results.n_variants, 'variant')} with genofit {results.versions['genofit']}, "
        f"after removing {listed(removed)}. Missing calls were filled with the variant's mean, and "
        "dosages were scaled to mean 0 and variance 1."
    )


def _covariates(results: Results) -> str:
    names, pcs = results.covariates, results.config["covariates"]["pcs"]
    if len(names) > MOST_NAMED_COVARIATES:
        names = [counted(len(names), "measured variable")]
    if pcs:
        names = [*names, f"{counted(pcs, 'principal component')} of the genotypes"]
    if not names:
        return ""
    return f"Covariates ({listed(names)}) were fitted without a penalty, on training samples only."


def _validation(results: Results) -> str:
    settings = results.config["validation"]
    how = ["given in a file" if settings["file"] else f"drawn at random (seed {settings['seed']})"]
    if settings["group_by"]:
        how.append(f"grouped by {settings['group_by']}")
    if settings["stratify_by"] and not settings["file"]:
        how.append(f"balanced for {settings['stratify_by']}")
    text = (
        f"Accuracy was estimated by {results.n_folds}-fold cross-validation, with folds "
        f"{listed(how)}."
    )
    if results.n_test:
        text += (
            f" A test set of {counted(results.n_test, 'sample')} was set aside first, and "
            "predicted by models fitted to all other samples."
        )
    return text


def _models(results: Results) -> list[str]:
    binary, models = any(trait.binary for trait in results.traits), results.models
    per_chunk = [each for each in models.values() if isinstance(each, ChunkMethod)]
    stacked = [f"“{each.name}”" for each in per_chunk if each.settings["stack"]]
    parts = []
    if per_chunk:
        size = counted(max(chunk["n_variants"] for chunk in results.chunks), "variant")
        chunks = counted(len(results.chunks), "chunk")
        parts.append(f"The genome was divided into {chunks} of at most {size}.")
    parts += [f"Model “{name}” was {each.describe(binary)}." for name, each in models.items()]
    if stacked and len(results.chunks) > 1:
        parts.append(
            f"For {listed(stacked)}, chunks were stacked into one prediction with non-negative, "
            "shrunken weights, learnt by cross-validation nested within each training set."
        )
    if binary and any(each.settings["stack"] for each in models.values()):
        parts.append(
            "Binary traits were coded 0/1 and predicted as probabilities, calibrated within each "
            "training set; their R² is on the observed scale."
        )
    return parts


def _statistics(results: Results) -> str:
    units = "groups" if results.config["validation"]["group_by"] else "samples"
    return (
        "R² is 1 − SSE/SST over all held-out predictions pooled. Its 95% intervals come from the "
        f"delta method over {units}, and take the fitted models as given. Below an R² of 1/3, a "
        "cross-validated upper bound uses the variance at that bound."
    )
