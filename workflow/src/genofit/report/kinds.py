"""What the report shows for each kind of trait: its figures, its columns and its sentences.

A trait's display is chosen once, from the name of its kind. No other code asks which kind that is.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping

from matplotlib.figure import Figure

from genofit.outputs import Row
from genofit.report import answer, disease_answer, predictions
from genofit.report.answer import Headline
from genofit.report.columns import ShownColumn, count_column, interval_column, number_column
from genofit.report.data import FigureKey, HeldOut, Results, TraitResults
from genofit.report.words import number, p_value

# A dot takes about 100 bytes. Beyond these, samples are counted in cells.
MOST_DOTS_IN_FIGURE = 2500
MOST_DOTS_IN_PAGE = 15_000


class KindDisplay(ABC):
    """How the report presents the traits of one kind. By default, a kind adds nothing."""

    name: str
    # This template has the macros label, metrics_caption, further_metrics, variance_scale,
    # selection and prediction_figures, which trait.html and parts.html call.
    template: str
    candidates_heading: str
    lowest_candidates_heading: str  # for a trait under `lower_is_better`
    genetic_value_scale = ""  # a sentence on its scale, if that is not the trait's own
    is_selected_on = False  # whether the answer opens with what choosing the best tenth gained

    @abstractmethod
    def draw_predictions(
        self, results: Results, trait: TraitResults, held_out: Mapping[str, HeldOut]
    ) -> Iterator[tuple[FigureKey, Figure]]:
        """Yield the figures of a trait's held-out predictions, which are given by model."""

    def headline(self, results: Results, trait: TraitResults) -> Headline:
        """Return the opening answer for a trait that has been evaluated."""
        return answer.headline_by_variance(results, trait)

    def group_columns(self) -> list[ShownColumn]:
        """Return the columns that this kind adds on the right of a table of groups."""
        return []

    def headline_metrics(self, row: Row) -> list[str]:
        """Return sentences on the metrics that the opening answer gives after R²."""
        return []

    def summary_columns(self) -> list[ShownColumn]:
        """Return the columns that this kind adds on the right of a trait's main table."""
        return []

    def modelling_sentences(self) -> list[str]:
        """Return what the methods say about how models predict such traits."""
        return []

    def selection_definitions(self, trait: TraitResults) -> list[str]:
        """Return the methods' definitions of what the page says selecting on this trait gains."""
        return []

    def metric_definitions(self, trait: TraitResults) -> list[str]:
        """Return the methods' definitions of this kind's own metrics, where the trait has them."""
        return []


class QuantitativeDisplay(KindDisplay):
    """A measured trait, shown with a calibration slope, a gain from selection and scatter plots."""

    name = "quantitative"
    template = "kinds/quantitative.html"
    candidates_heading = "Top candidates"
    lowest_candidates_heading = "Top candidates: lower is better"
    is_selected_on = True

    def draw_predictions(
        self, results: Results, trait: TraitResults, held_out: Mapping[str, HeldOut]
    ) -> Iterator[tuple[FigureKey, Figure]]:
        """Yield each model's scatter plot of observed against predicted values."""
        n_plots_in_page = sum(len(other.ranked) for other in results.traits if other.kind is self)
        most_dots = min(MOST_DOTS_IN_FIGURE, MOST_DOTS_IN_PAGE // n_plots_in_page)
        for model, values in held_out.items():
            figure = predictions.draw_scatter(results, trait, model, values, most_dots)
            yield FigureKey("predictions", model), figure

    def summary_columns(self) -> list[ShownColumn]:
        """Return the column of the calibration slope."""
        return [number_column("Slope", "slope")]

    def selection_definitions(self, trait: TraitResults) -> list[str]:
        """Return the definition of the gain from selection, if any model has one for the trait."""
        if all(math.isnan(row["selected"]) for row in trait.ranked):
            return []
        return [
            "The gain from selection is the mean of the trait, adjusted as for genetic r, in the "
            "tenth of held-out samples with the best genetic values."
        ]


class BinaryDisplay(KindDisplay):
    """A trait of cases and controls, shown with its AUC, odds ratio, ROC and calibration curves."""

    name = "binary"
    template = "kinds/binary.html"
    candidates_heading = "Highest genetic risk"
    lowest_candidates_heading = "Lowest genetic risk"
    genetic_value_scale = "It is in log-odds, so 0.7 doubles the odds of being a case."

    def draw_predictions(
        self, results: Results, trait: TraitResults, held_out: Mapping[str, HeldOut]
    ) -> Iterator[tuple[FigureKey, Figure]]:
        """Yield one figure of all models' ROC curves, and one of their calibration."""
        yield FigureKey("roc"), predictions.draw_roc(results, trait, held_out)
        yield FigureKey("calibration"), predictions.draw_calibration(results, trait, held_out)

    def headline(self, results: Results, trait: TraitResults) -> Headline:
        """Return the answer that rests on the odds ratio."""
        return disease_answer.headline(results, trait)

    def headline_metrics(self, row: Row) -> list[str]:
        """Return sentences on the AUC of the genetic value, and any with and of the covariates."""
        sentences = [f"Genotypes alone have an AUC of {number(row['auc_score'])}."]
        if not math.isnan(row["auc_covariates"]):
            sentences.append(
                f"The covariates alone have {number(row['auc_covariates'])}, and both together "
                f"{number(row['auc_full'])}."
            )
        return sentences

    def group_columns(self) -> list[ShownColumn]:
        """Return the columns of a group's cases, odds ratio and AUC."""
        return [
            count_column("Cases", "n_cases"),
            *self._odds_ratio_columns(),
            number_column("AUC of genotypes alone", "auc_score"),
        ]

    def risk_columns(self, results: Results, trait: TraitResults) -> list[ShownColumn]:
        """Return the columns of the second table, on how the genetic value bears on the risk."""
        cases = "Records of cases" if results.config["phenotypes"]["repeated"] else "Cases"
        columns = [
            count_column(cases, "n_cases"),
            *self._odds_ratio_columns(),
            ShownColumn("p-value", lambda row: p_value(row["p_value"])),
        ]
        if trait.has_metric("r2_liability"):
            columns.append(number_column("Liability R²", "r2_liability"))
        columns.append(number_column("Brier score", "brier"))
        return columns

    def auc_columns(self, trait: TraitResults) -> list[ShownColumn]:
        """Return the columns of the third table, on how well cases are told from controls."""
        columns = [number_column("AUC of genotypes alone", "auc_score")]
        if trait.has_metric("auc_covariates"):
            columns.append(number_column("Of covariates alone", "auc_covariates"))
        return [
            *columns,
            number_column("Of the whole model", "auc_full"),
            number_column("Gain in AUC", "auc_gain"),
            interval_column("auc_gain"),
        ]

    def _odds_ratio_columns(self) -> list[ShownColumn]:
        """Return the columns of the odds ratio and of its interval."""
        return [number_column("Odds ratio per SD", "or_per_sd"), interval_column("or_per_sd")]

    def modelling_sentences(self) -> list[str]:
        """Return the sentence on how cases are coded, and on which scale R² is."""
        return [
            "Binary traits were coded 0/1. Within each training set, a logistic regression on any "
            "covariates and the model's genetic values turned the predictions into probabilities, "
            "and the genetic values into log-odds. R² is that of these probabilities against the "
            "0/1 values."
        ]

    def metric_definitions(self, trait: TraitResults) -> list[str]:
        """Return the definitions of the AUC, odds ratio and liability R² that the trait has."""
        definitions = {
            "auc": "AUC is the area under the ROC curve, and the Brier score the mean squared "
            "error of the probabilities.",
            "auc_gain": "The gain in AUC has DeLong's paired interval.",
            "or_per_sd": "The odds ratio is per standard deviation of the held-out genetic value, "
            "by logistic regression with any covariates, with Wald's interval. Where a covariate "
            "separated cases from controls, as a site with only cases does, the regression was "
            "given Firth's penalty and the p-value is from Wald's test. Otherwise the p-value is "
            "from a likelihood-ratio test. In cross-validation, the interval and the p-value allow "
            "for the overlap of the folds' training samples.",
            "r2_liability": "Liability R² is from a probit regression on the held-out log-odds "
            "that allows for the sampling of cases, less that of the model without genotypes.",
        }
        return [text for column, text in definitions.items() if trait.has_metric(column)]


KIND_DISPLAYS: dict[str, KindDisplay] = {
    display.name: display for display in (QuantitativeDisplay(), BinaryDisplay())
}
