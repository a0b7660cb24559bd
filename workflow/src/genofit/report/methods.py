"""A methods paragraph that says what this run did, and nothing that it did not."""

from collections.abc import Iterator

from genofit.breeding.crosses import SELECTION_INTENSITY
from genofit.models.chunked.method import ChunkMethod
from genofit.notices import RELATIVES_ACROSS_FOLDS
from genofit.report.breeding_data import BreedingResults
from genofit.report.data import Results
from genofit.report.hybrids import hybrid_methods
from genofit.report.words import listed
from genofit.wording import counted

MOST_NAMED_COVARIATES = 12
# What each of these keys under `variants` sets a lower limit to.
LOWER_LIMITS = {
    "min_maf": "a minor allele frequency",
    "min_mac": "a minor allele count",
    "min_hwe_p": "an exact Hardy-Weinberg p-value",
    "min_info": "an imputation r²",
}
# Any other filter only chooses a subset.
QUALITY_FILTERS = ("constant", "max_missing", *LOWER_LIMITS)


def methods_paragraph(results: Results) -> str:
    """Return the methods of a run, as one paragraph."""
    sentences: list[str] = []
    if results.models:
        sentences += _on_genotypes(results)
        sentences += hybrid_methods(results)
        sentences += _on_phenotypes(results)
        sentences += _on_covariates(results)
        sentences += _on_validation(results)
        sentences += _on_models(results)
    sentences += _on_gwas(results)
    if results.config["trained"] and results.matches:
        sentences.append(_on_trained_models(results))
    if results.ancestry:
        from genofit.report.ancestry import methods_sentences

        sentences += methods_sentences(results.ancestry, results.config["ancestry"]["pcs"])
    if results.traits:
        sentences += _on_r2(results)
        sentences += _on_other_statistics(results)
    if results.breeding:
        sentences += _on_breeding(results, results.breeding)
    # Several traits of one kind give the same sentences.
    return " ".join(dict.fromkeys(sentences))


def _on_genotypes(results: Results) -> Iterator[str]:
    """Yield the sentences on how many samples and variants were kept, and how they were scaled."""
    samples = counted(results.study.n_samples, "sample")
    variants = counted(results.study.n_variants, "variant")
    removals = list(_removals(results))
    after_removal = f", after removing {listed(removals)}" if removals else ""
    version = results.versions["genofit"]
    yield f"We analysed {samples} and {variants} with genofit {version}{after_removal}."
    yield (
        f"The ploidy was {results.study.ploidy}. Each variant's allele dosages were scaled to mean "
        "0 and variance 1, and any missing call was given the mean."
    )


def _removals(results: Results) -> Iterator[str]:
    """Yield a phrase for each kind of sample or variant that the filters did remove."""
    filters_used: set[str] = set()  # config keys, such as "variants.min_maf", or "constant"
    for noun, count_by_filter in results.study.excluded.items():
        filters_used.update(count_by_filter)
        if any(key.split(".")[-1] not in QUALITY_FILTERS for key in count_by_filter):
            yield f"{noun} outside a chosen subset"
    if "constant" in filters_used:
        yield "variants that did not vary"
    for key, quantity in LOWER_LIMITS.items():
        if f"variants.{key}" in filters_used:
            yield f"variants with {quantity} below {results.config['variants'][key]:g}"
    for noun in ("variants", "samples"):
        if f"{noun}.max_missing" in filters_used:
            percent_missing = 100 * results.config[noun]["max_missing"]
            yield f"{noun} missing over {percent_missing:g}% of their calls"


def _on_phenotypes(results: Results) -> Iterator[str]:
    """Yield the sentences on each trait's count, and on any prevalence, records and weights."""
    settings = results.config["phenotypes"]
    phenotyped_traits = [trait for trait in results.traits if trait.n_phenotyped]
    counts = [f"{trait.n_phenotyped:,} for {trait.name}" for trait in phenotyped_traits]
    yield f"The number of samples with a value was {listed(counts)}."
    if settings["prevalence"]:
        shares = [f"{100 * share:g}% for {name}" for name, share in settings["prevalence"].items()]
        yield f"The prevalence was taken to be {listed(shares)}."
    if settings["repeated"]:
        in_one_fold = (
            "" if results.config["validation"]["environment"] else "stayed in one fold, and "
        )
        yield (
            f"They had {counted(results.study.n_records, 'record')}; a sample's records of a trait "
            f"{in_one_fold}shared a permanent environment effect."
        )
    if results.config["pedigree"]:
        yield (
            "Breeding values were single-step (Legarra et al. 2009): the genomic relationships "
            "were scaled to those of the pedigree, mixed with 5% of those, and extended through "
            "the pedigree to all individuals without genotypes, of whom "
            f"{results.study.n_ungenotyped:,} had records. Accuracy is that of genotypes and "
            "pedigree together."
        )
    elif results.study.n_ungenotyped:
        yield (
            f"The records of {counted(results.study.n_ungenotyped, 'individual')} without "
            "genotypes were kept, and each of those was taken as unrelated to all others."
        )
    if results.study.n_ungenotyped_records:
        dropped = counted(results.study.n_ungenotyped_records, "record")
        yield f"The analysis left out {dropped} of individuals that had no genotypes."
    if settings["weights"]:
        yield f"Records were weighted by {settings['weights']}."


def _on_covariates(results: Results) -> Iterator[str]:
    """Yield the sentences on any fixed covariates, their missing values, and random effects."""
    settings = results.config["covariates"]
    names = [term["name"] for term in results.study.covariates]
    if len(names) > MOST_NAMED_COVARIATES:
        names = [counted(len(names), "measured variable")]
    if settings["pcs"]:
        names.append(f"{counted(settings['pcs'], 'principal component')} of the genotypes")
    if names:
        yield (
            f"Covariates ({listed(names)}) were fitted without a penalty, on training samples only."
        )
    yield from _on_missing_covariates(results)
    if settings["random"]:
        yield f"The effects of {listed(settings['random'])} were random."


def _on_missing_covariates(results: Results) -> Iterator[str]:
    """Yield a sentence on the numeric covariates with missing values, and one on such factors."""
    numeric: list[str] = []
    factors: list[str] = []
    for term in results.study.covariates:
        if not term["n_missing"]:
            continue
        name_and_count = f"{term['name']} ({term['n_missing']:,})"
        if term["levels"]:
            factors.append(name_and_count)
        else:
            numeric.append(name_and_count)
    if numeric:
        yield f"Missing values of {listed(numeric)} were filled with the mean."
    if factors:
        yield f"Missing values of {listed(factors)} formed a level of their own."


def _on_validation(results: Results) -> Iterator[str]:
    """Yield the sentences on what was held out, and on whom the accuracy holds for."""
    if results.config["validation"]["environment"]:
        yield from _on_environments(results)
    elif results.study.n_folds:
        yield f"Accuracy was estimated by {_cross_validation_scheme(results)}."
    else:
        yield "Each model was fitted once."
    if results.config["validation"]["hold_out"] == "records":
        yield "Each sample's traits were held out in different folds, as in sparse testing."
    if results.config["validation"]["hold_out"] == "parents":
        yield (
            "The folds were of parents. Each fold's model was trained on the hybrids with neither "
            "parent in it, and evaluated on those with both. Intervals took each fold as one unit."
        )
    if results.study.n_test:
        yield (
            f"A test set of {counted(results.study.n_test, 'sample')} was set aside first, and "
            "predicted by models fitted to all other samples."
        )
    if any(notice.kind == RELATIVES_ACROSS_FOLDS for notice in results.warnings):
        yield (
            "Many held-out samples had close relatives in training, so accuracy holds for "
            "relatives of these samples, and would be lower in new families."
        )


def _on_environments(results: Results) -> Iterator[str]:
    """Yield the sentences on how held-out environments were predicted and evaluated."""
    settings = results.config["validation"]
    column = settings["environment"]
    training = "those before it" if settings["forward"] else "the others"
    yield (
        f"Accuracy was estimated by predicting each {column} from {training}, of "
        f"{results.study.n_folds} in all."
    )
    yield f"Observations and predictions were taken about their own means in each {column}."
    yield "A sample was retested if it had a training record of the trait, and otherwise new."


def _cross_validation_scheme(results: Results) -> str:
    """Return a phrase on how the folds were made, to follow "Accuracy was estimated by"."""
    settings = results.config["validation"]
    n_folds = results.study.n_folds
    if settings["folds"] == "groups":
        scheme = f"leaving out each of the {n_folds} groups of {settings['group_by']} in turn"
    else:
        at_random = f"drawn at random (seed {settings['seed']})"
        properties = ["given in a file" if settings["file"] else at_random]
        if settings["group_by"]:
            properties.append(f"grouped by {settings['group_by']}")
        if settings["relatives"]:
            properties.append("grouped by families of related pairs")
        if settings["stratify_by"] and not settings["file"]:
            properties.append(f"balanced for {settings['stratify_by']}")
        scheme = f"{n_folds}-fold cross-validation, with folds {listed(properties)}"
    if settings["repeats"] > 1:
        scheme += f", and averaged over {settings['repeats']} such draws"
    return scheme


def _on_models(results: Results) -> Iterator[str]:
    """Yield the sentences on any chunks, on each fitted model, and on stacking and calibration."""
    chunks = results.study.chunks
    chunk_models = [model for model in results.models.values() if isinstance(model, ChunkMethod)]
    if chunk_models:
        largest = counted(max(chunk["n_variants"] for chunk in chunks), "variant")
        yield f"The genome was divided into {counted(len(chunks), 'chunk')} of at most {largest}."
    for name, description in results.model_descriptions.items():
        yield f"Model “{name}” was {description}."
        if score_names := results.config["models"][name].get("scores"):
            yield (
                f"It built on {listed([f'“{score}”' for score in score_names])}, with shrunken "
                "coefficients learnt within each training set. These count as genetic, but any "
                f"map of “{name}” shows only the effects beyond them."
            )
    stacked_names = [f"“{model.name}”" for model in chunk_models if model.settings["stack"]]
    if stacked_names and len(chunks) > 1:
        yield (
            f"For {listed(stacked_names)}, the predictions of all chunks were combined as a "
            "weighted sum (stacking). The weights were non-negative and penalised, and were learnt "
            "by a further cross-validation within each training set."
        )
    any_model_predicts = any(model.settings["stack"] for model in results.models.values())
    if any_model_predicts:
        for trait in results.traits:
            yield from trait.kind.modelling_sentences()


def _on_gwas(results: Results) -> Iterator[str]:
    """Yield a sentence on how each GWAS under `trained` became a score."""
    for name, counts in results.gwas.items():
        yield (
            f"The GWAS “{name}” gave weights to {counted(counts['n_used'], 'variant')} "
            "by a Bayesian mixture regression, fitted by Gibbs sampling with the linkage of "
            f"{counted(counts['n_samples'], 'sample')} and without their phenotypes."
        )


def _on_trained_models(results: Results) -> str:
    """Return the sentence on the models under `trained`, and how many cohorts they scored."""
    names = [f"“{name}”" for name in results.config["trained"]]
    return (
        f"We scored {counted(len(results.matches), 'cohort')} with {listed(names)}, fitted "
        f"elsewhere, using genofit {results.versions['genofit']}."
    )


def _on_r2(results: Results) -> Iterator[str]:
    """Yield the definitions of R², of its interval, and of the gain over the baseline."""
    validation = results.config["validation"]
    units = "groups" if validation["group_by"] or validation["relatives"] else "samples"
    yield (
        "R² is 1 minus the ratio of the squared errors to the squared deviations from the mean, "
        "over all held-out predictions together. Its 95% intervals come from the "
        f"delta method over {units}, and take the fitted models as given."
    )
    rows = [row for trait in results.traits for row in trait.summary]
    cross_validated_rows = [row for row in rows if row["split"] == "cv"]
    if cross_validated_rows:
        yield (
            "In cross-validation the folds share training samples, which makes R² less certain "
            "than the delta method assumes. To allow for that, the sampling variance of what "
            "genotypes add to R² was multiplied by a factor between 1 and 2, estimated by a "
            "jackknife over the folds."
        )
    if any(row["gain"] < 1 / 3 for row in cross_validated_rows):
        yield (
            "A low estimate of R² comes with a standard error that is too small. So where "
            "genotypes explained less than a third of the variance, the upper end of the interval "
            "was computed with the standard error expected at that end, as in Wilson's interval "
            "for a proportion."
        )
    if results.config["validation"]["environment"]:
        yield (
            "The gain is R² less that of the same model without genotypes, which has any "
            "covariates and the individual's own training records."
        )
    elif any(trait.uses_other_records for trait in results.traits):
        yield (
            "The gain is R² less that of the same model without genotypes, which has any "
            "covariates and, in a joint model, the individual's other records."
        )
    elif results.has_covariates:
        yield "The gain is R² less that of the covariates alone."


def _on_other_statistics(results: Results) -> Iterator[str]:
    """Yield the definition of each further statistic that the page shows."""
    traits = results.traits
    if any(trait.has_metric("genetic_r") for trait in traits):
        yield (
            "Genetic r is the correlation of the held-out genetic value with the trait, after both "
            "were adjusted for any covariates and centred within folds."
        )
    if any(trait.has_metric("within_r") for trait in traits):
        yield "For r within groups, both were also centred within groups."
    for trait in traits:
        yield from trait.kind.selection_definitions(trait)
    if any(trait.comparisons for trait in traits):
        yield (
            "Models were compared by their difference in R² on the same samples, with a paired "
            "interval."
        )
    for trait in traits:
        yield from trait.kind.metric_definitions(trait)
    if any(trait.variance for trait in traits) and not results.config["phenotypes"]["parents"]:
        yield (
            "Heritability is the additive genetic variance, as a share of the trait's variance "
            "after adjusting for any fixed covariates."
        )


def _on_breeding(results: Results, breeding: BreedingResults) -> Iterator[str]:
    """Yield the sentences on the selection index, and on any crosses and contributions."""
    settings = results.config["breeding"]
    weights = [f"{trait.weight:g} for {trait.name}" for trait in breeding.index.weighted_traits]
    unit = "standard deviation of the candidates' values" if settings["per"] == "sd" else "unit"
    candidates = counted(breeding.index.n_candidates, "candidate")
    yield f"A selection index ranked {candidates}, with weights per {unit} of {listed(weights)}."
    if breeding.crossing is None:
        return
    if breeding.crossing.n_inbred:
        yield (
            "The variance among the doubled haploids of a cross came from the variants' effects "
            "and Haldane's map function, and its usefulness is its mean plus "
            f"{SELECTION_INTENSITY} standard deviations."
        )
    relationships = "VanRaden's genomic relationships at the candidates' allele frequencies"
    if breeding.crossing.has_pedigree:
        relationships = "the single-step relationships"
    yield (
        "Optimal contributions maximised the mean index at a mean coancestry of at most "
        f"{settings['max_coancestry']:g}, with coancestry from {relationships}."
    )
