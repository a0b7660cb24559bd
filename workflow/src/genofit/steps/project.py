"""Step: project a cohort on the reference panel, and write each sample's most similar group."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from genofit import outputs
from genofit.ancestry.axes import MIN_MARKERS, Projection, fit_axes
from genofit.ancestry.calls import Calls
from genofit.ancestry.groups import Placement, place
from genofit.ancestry.panel import REFERENCE_KEY, read_panel_samples, shared_variants
from genofit.errors import ConfigError
from genofit.files import save_arrays
from genofit.genotypes.formats import survey_cohort
from genofit.notices import SampleIds, warn
from genofit.scoring.external import CohortTables
from genofit.steps.job import Job
from genofit.steps.plan import Plan
from genofit.tables.labels import Labels
from genofit.tables.samples import Samples
from genofit.tsv import cell, cells
from genofit.wording import counted

PROJECTION = "projection.npz"
# A panel sample with fewer calls would distort the components, which take a missing one as average.
MIN_PANEL_SAMPLE_CALL_RATE = 0.8
COORDINATE_DIGITS = 7


@dataclass(frozen=True)
class ProjectedCohort:
    """What this step found. Each array is over the cohort's scored samples, or the panel's used."""

    n_markers: int
    samples: np.ndarray  # their indices in the cohort's files
    coordinates: np.ndarray  # samples × components
    placement: Placement
    panel_samples: np.ndarray
    panel_coordinates: np.ndarray
    panel_groups: Labels

    def save(self, folder: Path) -> None:
        """Write it into a job's folder."""
        arrays = {
            "n_markers": np.array(self.n_markers),
            "samples": self.samples,
            "coordinates": self.coordinates,
            **self.placement._asdict(),
            "panel_samples": self.panel_samples,
            "panel_coordinates": self.panel_coordinates,
            "group_names": np.array(self.panel_groups.names),
            "group_codes": self.panel_groups.codes,
        }
        save_arrays(folder / PROJECTION, arrays)

    @classmethod
    def load(cls, plan: Plan, cohort_stem: str) -> "ProjectedCohort":
        """Read what the step saved for a cohort."""
        with np.load(plan.folder("project_cohort", cohort_stem) / PROJECTION) as arrays:
            return cls(
                n_markers=int(arrays["n_markers"]),
                samples=arrays["samples"],
                coordinates=arrays["coordinates"],
                placement=Placement(*(arrays[name] for name in Placement._fields)),
                panel_samples=arrays["panel_samples"],
                panel_coordinates=arrays["panel_coordinates"],
                panel_groups=Labels(arrays["group_names"].tolist(), arrays["group_codes"]),
            )

    def group_cells(self) -> Iterator[str]:
        """Return the text of each sample's most similar group, with NA where it has none."""
        names = self.panel_groups.names
        return (cell(names[group] if group >= 0 else None) for group in self.placement.group)


def project_cohort(job: Job) -> None:
    """Find the panel's components on the variants that the cohort has, and project it on them."""
    name = job.target.name
    config = job.plan.config
    n_components = config["ancestry"]["pcs"]
    cohort = survey_cohort(job.target.outline, f"predict.{name}.genotypes", job.draft / "cohort")
    panel = survey_cohort(job.plan.reference, REFERENCE_KEY, job.draft / "panel")
    members = read_panel_samples(Path(config["ancestry"]["groups"]), panel.samples, n_components)
    in_panel, in_cohort = shared_variants(
        panel.variants, cohort.variants, config["predict"][name], name
    )
    panel_calls = Calls.of_cohort(panel, in_panel, members.indices)
    axes, panel_projection = fit_axes(panel_calls, n_components, name)
    _refuse_poorly_called(panel_projection, panel.samples.iid[members.indices])

    kept = CohortTables(config, name, cohort.samples).kept
    projection = axes.project(Calls.of_cohort(cohort, in_cohort, kept))
    projected = ProjectedCohort(
        n_markers=len(axes.markers),
        samples=kept,
        coordinates=projection.coordinates,
        placement=place(projection, panel_projection, members.groups.codes),
        panel_samples=members.indices,
        panel_coordinates=panel_projection.coordinates,
        panel_groups=members.groups,
    )
    projected.save(job.draft)
    _write_table(job.plan.ancestry_table(job.target), cohort.samples, projected)
    _warn_of_outside(job, cohort.samples.iid[kept], projection, projected.placement)


def _refuse_poorly_called(panel: Projection, iids: np.ndarray) -> None:
    """Refuse a panel with samples that lack many of the markers."""
    has_few_calls = (panel.call_rate < MIN_PANEL_SAMPLE_CALL_RATE) | ~panel.is_placed
    if has_few_calls.any():
        raise ConfigError(
            REFERENCE_KEY,
            f"the panel has {counted(int(has_few_calls.sum()), 'sample')} with calls at under "
            f"{MIN_PANEL_SAMPLE_CALL_RATE:.0%} of the variants, or at under {MIN_MARKERS} "
            f"({SampleIds(iids[has_few_calls], most=10)}).\n"
            "Remove their rows from `ancestry.groups`.",
        )


def _write_table(path: Path, all_samples: Samples, projected: ProjectedCohort) -> None:
    """Write a cohort's table under ancestry/."""
    placement = projected.placement
    columns = {
        "FID": cells(all_samples.fid[projected.samples]),
        "IID": cells(all_samples.iid[projected.samples]),
        "ancestry": projected.group_cells(),
        "probability": cells(placement.probability, COORDINATE_DIGITS),
        "outside": cells(np.where(placement.is_outside, "true", "false")),
    }
    for number, coordinate in enumerate(projected.coordinates.T, start=1):
        columns[f"PC{number}"] = cells(coordinate, COORDINATE_DIGITS)
    outputs.ancestry_with_components(projected.coordinates.shape[1]).write_columns(path, columns)


def _warn_of_outside(
    job: Job, iids: np.ndarray, projection: Projection, placement: Placement
) -> None:
    """Warn of the samples that get no percentile: those unlike the panel, and those not placed."""
    name = job.target.name
    is_unlike = placement.is_outside & projection.is_placed
    if is_unlike.any():
        warn(
            "outside_the_panel",
            f'"{name}" has {counted(int(is_unlike.sum()), "sample")} unlike every group of the '
            "reference panel (",
            SampleIds(iids[is_unlike]),
            "). Such a sample gets no `percentile`, and its `z` may be biased. Use a panel that "
            f"has its ancestry, or its mix of ancestries. See ancestry/{job.stem}.tsv.",
        )
    if not projection.is_placed.all():
        warn(
            "ancestry_unknown",
            f'"{name}" has {counted(int(np.sum(~projection.is_placed)), "sample")} with calls at '
            f"under {MIN_MARKERS} of the reference panel's markers (",
            SampleIds(iids[~projection.is_placed]),
            "). Such a sample gets no `ancestry`, `z` or `percentile`.",
        )
