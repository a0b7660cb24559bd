"""One run's jobs and files: made once on the login node, and read by every rule and job."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from genofit.cluster.resources import Jobs, Machine
from genofit.cluster.site import Site
from genofit.files import read_json

# Each step's module, in the order in which the plan lists them.
STEPS = {
    "init_store": "convert",
    "convert_partition": "convert",
    "finalise_store": "convert",
    "select_subset": "select",
    "check_relatives": "relatives",
    "fit_chunks": "fit",
    "fit_genome": "genome",
    "stack_chunks": "stack",
    "write_model": "write",
    "match_cohort": "predict",
    "score_cohort": "predict",
    "write_scores": "predict",
    "aggregate_r2": "aggregate",
    "write_report": "report",
}
MATCH_COUNTS, EXTERNAL_ROWS = "matches.json", "summary.json"  # in a scored cohort's folder
R2_TABLES = ("chunks", "chromosomes", "folds", "summary")


@dataclass(frozen=True)
class Model:
    name: str
    stem: str
    folder: str  # under work/; its name changes with anything that changes the fits
    settings: dict[str, Any]
    traits: list[str]
    has_weights: bool
    log_odds: bool  # whether it predicts a binary trait as such
    tile_samples: int = 0
    trait_batch: int = 0
    links: int = 1  # of a bayes fit: how many jobs in a row

    @property
    def per_chunk(self) -> bool:
        return self.settings["estimator"] != "bayes"

    @property
    def genome_wide(self) -> bool:
        return bool(self.settings["stack"])

    @property
    def uses_dask(self) -> bool:
        return self.settings["estimator"] not in ("ridge", "bayes")


@dataclass(frozen=True)
class Target:
    """A cohort to score."""

    name: str
    stem: str
    folder: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class Plan:
    config: dict[str, Any]
    config_files: list[str]
    output: str  # as Snakemake sees it
    store: str
    cohort: dict[str, Any]
    store_folder: str
    selection_folder: str
    results_folder: str
    trait_stems: dict[str, str]
    models: dict[str, Model]  # by stem
    targets: dict[str, Target]  # by stem
    jobs: dict[str, Jobs]  # by step, or by step/stem
    machine: Machine
    site_resources: dict[str, str]
    sbatch_extra: list[str]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def load(cls, path: Path) -> "Plan":
        fields = read_json(path)
        for name, kind in (("models", Model), ("targets", Target), ("jobs", Jobs)):
            fields[name] = {key: kind(**value) for key, value in fields[name].items()}
        site = fields["machine"].pop("site")
        fields["machine"] = Machine(**fields["machine"], site=site and Site(**site))
        return cls(**fields)

    @property
    def scoring_models(self) -> list[Model]:
        return [model for model in self.models.values() if model.has_weights]

    @property
    def scores(self) -> list[tuple[Model, str]]:
        """Each model and trait that another cohort is scored for."""
        return [(model, trait) for model in self.scoring_models for trait in model.traits]

    @property
    def genome_wide_models(self) -> list[Model]:
        return [model for model in self.models.values() if model.genome_wide]

    def path(self, *parts: str) -> Path:
        return Path(self.output, *parts)

    def work(self, folder: str, *parts: str) -> Path:
        return self.path("work", folder, *parts)

    def marker(self, folder: str, step: str, batch: str = "") -> Path:
        """A job's declared output: it holds the job's warnings, time and memory."""
        return self.work(folder, f"{step}.{batch}.done" if batch else f"{step}.done")

    def batches(self, folder: str, step: str, stem: str = "") -> list[Path]:
        jobs = self.jobs.get(f"{step}/{stem}" if stem else step)
        count = jobs.count if jobs else 0
        return [self.marker(folder, step, f"{i}of{count}") for i in range(1, count + 1)]

    def chain_ends(self, model: Model) -> list[Path]:
        count = self.jobs[f"fit_genome/{model.stem}"].count // model.links
        names = (f"{i}of{count}.{model.links}of{model.links}" for i in range(1, count + 1))
        return [self.marker(model.folder, "fit_genome", name) for name in names]

    def fitted(self, model: Model) -> list[Path]:
        """The markers of a model's last fitting jobs."""
        if not model.per_chunk:
            return self.chain_ends(model)
        step = "stack_chunks" if model.genome_wide else "fit_chunks"
        return self.batches(model.folder, step, model.stem)

    def chunk_file(self, model: Model, chunk: int) -> Path:
        return self.work(model.folder, "chunks", f"{chunk}.fit")

    def trait_file(self, model: Model, trait: str, suffix: str) -> Path:
        return self.work(model.folder, "traits", self.trait_stems[trait] + suffix)

    def trait_tables(self, model: Model, *folder: str) -> list[Path]:
        stems = (self.trait_stems[trait] for trait in model.traits)
        return [self.path(*folder, model.stem, f"{stem}.tsv") for stem in stems]

    def model_tables(self, model: Model) -> list[Path]:
        folders = ["predictions"] * model.genome_wide + ["weights"] * model.has_weights
        return [path for folder in folders for path in self.trait_tables(model, folder)]

    def score_tables(self, target: Target) -> list[Path]:
        models = self.scoring_models
        return [
            path for model in models for path in self.trait_tables(model, "scores", target.stem)
        ]

    def match_table(self, target: Target) -> Path:
        return self.path("scores", target.stem, "matches.tsv")

    def r2_tables(self) -> list[Path]:
        return [self.path("r2", f"{name}.tsv") for name in R2_TABLES]

    def work_folders(self) -> list[Path]:
        folders = [self.store_folder, self.selection_folder, self.results_folder]
        folders += [model.folder for model in self.models.values()]
        folders += [target.folder for target in self.targets.values()]
        return [self.work(folder) for folder in folders]

    def records(self) -> list[dict[str, Any]]:
        """What each finished job wrote into its marker."""
        found = [path for folder in self.work_folders() for path in sorted(folder.glob("*.done"))]
        return [read_json(path) for path in found if path.stat().st_size]
