"""One run's jobs and files: made once on the login node, and read by every rule and job."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from genofit.cluster.resources import Jobs, Machine
from genofit.cluster.site import Site
from genofit.files import digest, read_json
from genofit.notices import Notice
from genofit.outputs import ADJUSTED_SCORES, ANCESTRY, COMBINING, RUN_TABLES, SCORES, OutputTable
from genofit.steps.declared import STEPS
from genofit.steps.messages import read_warnings

# The names of files through which steps pass their results on.
WARNINGS = "warnings.jsonl"  # in each job's folder
MATCHES = "matches.json"  # in the folder that matches a cohort
EVALUATIONS = "evaluations.json"  # in the folder that writes a cohort's scores
UNRANKED = "unranked.json"  # beside it: the rows of those scores that `samples.remove` names
SCORE_SET = "scores.npz"  # in the folder that sums the scores that a model builds on
GWAS_COUNTS = "counts.json"  # in the folder that writes the weights of a GWAS
INDEX_FACTS = "index.json"  # in the folder that ranks the candidates by the index
CROSSING_FACTS = "crossing.json"  # in the folder that plans the crosses
COMBINING_PART = "combining.{}.json"  # in the folders that write a model or a cohort's scores
FULL_SUMMARY = "summary.json"  # the summary, with what only the report shows

GAIN_CURVE = "breeding/gain.svg"  # under `output`; the report draws it

# The endings of files that lie beside others.
HELD_OUT_PAIRS = ".pairs.npz"  # beside a trait's result
KERNEL = ".kernel.npz"  # beside a trait's result
BENCHMARK = ".benchmark.jsonl"  # beside each log

ONLY_JOB = "1of1"  # the name of the job of a stage that has one
REPEAT_MARK = "@"  # in a stem, between the model's and the number of its repeat of the folds
KEY_CHARACTERS = 10


@dataclass(frozen=True)
class Stage:
    """The jobs of one step, for one model or cohort. Each job's output is a folder under work/."""

    step: str
    stem: str  # of its model or cohort; empty if it serves the whole run
    params: dict[str, Any]  # all that its results depend on
    files: dict[str, str]  # the user's files that it reads, each with its stamp
    jobs: Jobs
    links: int = 0  # in each chain of jobs that continue one another's work; 0 without chains
    memory_is_guessed: bool = False  # a retry then asks for far more

    @property
    def key(self) -> str:
        """A short digest of its params, which changes whenever its results may."""
        return key_of(self.params)

    @property
    def folder(self) -> Path:
        """The folder that holds its jobs' folders, relative to the output."""
        return stage_folder(self.step, self.stem, self.params)

    @property
    def label(self) -> str:
        """What the terminal says as the stage begins."""
        subject = self.stem.replace(REPEAT_MARK, ", repeat ")
        return STEPS[self.step].label.format(subject)

    @property
    def on_demand(self) -> bool:
        """Whether it runs only when the user names its rule or one of its files."""
        return STEPS[self.step].on_demand

    @property
    def n_batches(self) -> int:
        """Into how many shares its work is cut. Each is one job, or one chain of jobs."""
        return self.jobs.count // self.links if self.links else self.jobs.count

    def names(self, last_links: bool = True) -> list[str]:
        """Return the names of its jobs, such as 2of5, or 2of5.3of3 for the third link of a chain.

        With `last_links`, a chain gives only its last job, which is the one that holds results.
        """
        batches = [f"{number}of{self.n_batches}" for number in range(1, self.n_batches + 1)]
        if not self.links:
            return batches
        first_link = self.links if last_links else 1
        names = []
        for batch in batches:
            for link in range(first_link, self.links + 1):
                names.append(f"{batch}.{link}of{self.links}")
        return names


def key_of(params: dict[str, Any]) -> str:
    """Return the key of a stage with these params: a short digest of them."""
    return digest(params)[:KEY_CHARACTERS]


def stage_name(step: str, stem: str) -> str:
    """Return the name under which a plan holds a stage: STEP, or STEP/STEM."""
    return f"{step}/{stem}" if stem else step


def stage_folder(step: str, stem: str, params: dict[str, Any]) -> Path:
    """Return a stage's folder, relative to the output: work/STEP/STEM/KEY.

    Snakemake notices other params only while it has its own records, and a copy of a study may
    lack those. With their key in its path, work is never taken for that of other settings.
    """
    return Path("work", step, stem, key_of(params))


@dataclass(frozen=True)
class Model:
    """A model that this run fits, on one set of folds."""

    name: str
    stem: str
    traits: dict[str, str]  # the stem of each trait, by its name
    fit_step: str  # "fit_chunks" or "fit_genome"
    predicts: bool  # from the whole genome, and not from single chunks alone
    has_weights: bool
    uses_dask: bool
    knows_its_memory: bool = True
    tile_samples: int = 0  # how many samples its fit works on at one time
    trait_batch: int = 0  # and how many traits
    is_saved: bool = False
    uses_kinship: bool = False
    repeat: int = 0  # which set of folds, from 0
    scores: Sequence[str] = ()  # the names of the `trained` entries that it builds on

    @property
    def first_stem(self) -> str:
        """The stem of the same model on the first set of folds."""
        return self.stem.rpartition(REPEAT_MARK)[0] if self.repeat else self.stem

    @property
    def per_chunk(self) -> bool:
        """Whether it fits each chunk of variants by itself."""
        return self.fit_step == "fit_chunks"

    @property
    def last_step(self) -> str:
        """The step that finishes its fit: the stack if it has one, or else the fit itself."""
        return "stack_chunks" if self.per_chunk and self.predicts else self.fit_step


@dataclass(frozen=True)
class Scorer:
    """A saved model that scores the cohorts under `predict`."""

    name: str
    stem: str
    traits: dict[str, str]  # the stem of each trait, by its name
    path: str
    is_bare: bool = False  # whether it is only a table of weights
    is_gwas: bool = False  # whether this run writes that table, from summary statistics


@dataclass(frozen=True)
class Target:
    """A cohort to score."""

    name: str
    stem: str
    outline: dict[str, Any]  # from which a job reopens its genotypes
    ploidy: int
    scorers: list[str]  # the stems of the models that score it
    is_training: bool = False  # the run's own cohort, on which `trained` models are evaluated


@dataclass(frozen=True)
class Plan:
    """All that the rules and jobs of one run need to know, and where their files go."""

    config: dict[str, Any]
    config_files: list[str]
    output: str  # as Snakemake sees it
    store: str
    converts: bool  # whether jobs have yet to fill the store, or to check it
    outline: dict[str, Any]  # from which a job reopens the training cohort
    ploidy: int
    samples_file: str  # as messages name it
    models: dict[str, Model]  # by stem
    repeats: dict[str, Model]  # the same models on each further set of folds, by stem
    scorers: dict[str, Scorer]  # by stem
    targets: dict[str, Target]  # by stem
    figures: dict[str, str]  # the stem of each trait that has figures, by its name
    stages: dict[str, Stage]  # by `stage_name`, each after those that it follows
    warnings: list[Notice]  # about the inputs
    machine: Machine
    site_resources: dict[str, str]  # that every rule asks for, such as the partition
    sbatch_extra: list[str]  # further options for the jobs of dask's workers
    lower_is_better: Sequence[str] = ()  # the traits whose best candidates have the lowest values
    has_hybrids: bool = False  # whether its models predict hybrids, in which case all do
    # From which a job reopens the reference panel. It is empty in a run without `ancestry`.
    reference: dict[str, Any] = field(default_factory=dict)
    store_is_selected: bool = False  # whether it holds only the genotypes that the run selects

    def to_json(self) -> dict[str, Any]:
        """Return the plan as JSON-like values, in the form that `load` reads."""
        return asdict(self)

    @classmethod
    def load(cls, path: Path) -> "Plan":
        """Return the plan that a JSON file holds."""
        fields = read_json(path)
        for stage in fields["stages"].values():
            stage["jobs"] = Jobs(**stage["jobs"])
        class_of_entries: dict[str, type] = {
            "models": Model,
            "repeats": Model,
            "scorers": Scorer,
            "targets": Target,
            "stages": Stage,
        }
        for key, entry_class in class_of_entries.items():
            fields[key] = {name: entry_class(**entry) for name, entry in fields[key].items()}
        fields["warnings"] = [Notice(**notice) for notice in fields["warnings"]]
        machine = fields["machine"]
        if machine["site"] is not None:
            machine["site"] = Site(**machine["site"])
        fields["machine"] = Machine(**machine)
        return cls(**fields)

    @property
    def default_stages(self) -> list[Stage]:
        """The stages that run when the user names no target."""
        return [stage for stage in self.stages.values() if not stage.on_demand]

    @property
    def predicting_models(self) -> list[Model]:
        """The models that predict from the whole genome, on the first set of folds."""
        return [model for model in self.models.values() if model.predicts]

    @property
    def gwas(self) -> list[Scorer]:
        """The entries of `trained` whose weights this run fits from summary statistics."""
        return [scorer for scorer in self.scorers.values() if scorer.is_gwas]

    @property
    def weighted_models(self) -> list[Model]:
        """The models that have a table under weights/ for each of their traits."""
        return [model for model in self.models.values() if model.has_weights]

    def scorers_under(self, model: Model) -> list[Scorer]:
        """Return the `trained` entries that a model builds on, in the order of its `scores`."""
        scorer_by_name = {scorer.name: scorer for scorer in self.scorers.values()}
        return [scorer_by_name[name] for name in model.scores]

    def model(self, stem: str) -> Model:
        """Return the model with this stem, which may be that of a repeat."""
        return self.models[stem] if stem in self.models else self.repeats[stem]

    def repeats_of(self, model: Model) -> list[Model]:
        """Return a model on every set of folds: itself, then each further repeat."""
        further = [repeat for repeat in self.repeats.values() if repeat.name == model.name]
        return [model, *further]

    def stage(self, step: str, stem: str = "") -> Stage:
        """Return a step's stage, for the model or cohort with this stem if it has several."""
        return self.stages[stage_name(step, stem)]

    def stages_of(self, step: str) -> list[Stage]:
        """Return all of a step's stages, one for each model or cohort that it serves."""
        return [stage for stage in self.stages.values() if stage.step == step]

    def path(self, *parts: str | Path) -> Path:
        """Return a path under the output folder."""
        return Path(self.output, *parts)

    def folders(self, step: str, stem: str = "") -> list[Path]:
        """Return the output folder of each of a stage's jobs; of a chain, only its last job's."""
        stage = self.stage(step, stem)
        stage_path = self.path(stage.folder)
        return [stage_path / job_name for job_name in stage.names()]

    def folder(self, step: str, stem: str = "", index: int = 0) -> Path:
        """Return the output folder of the job whose share holds the chunk or trait at `index`.

        The jobs of a stage take its items in turn. Without an index, this is the first job's.
        """
        stage = self.stage(step, stem)
        job_names = stage.names()
        return self.path(stage.folder, job_names[index % len(job_names)])

    def log(self, step: str, stem: str, key: str, job: str, suffix: str = ".log") -> Path:
        """Return the path of a job's log, or with another `suffix` that of a file beside it."""
        if not STEPS[step].batched:
            return self.path("logs", stage_name(step, stem) + suffix)
        # Snakemake wants all of a rule's wildcards in its log's path.
        name = f"{stem}.{job}.{key}" if stem else job
        return self.path("logs", step, name + suffix)

    def result(self, model: Model, trait: str, suffix: str) -> Path:
        """Return the file with this suffix in which a model's fit leaves its result for a trait."""
        index = list(model.traits).index(trait)
        return self.folder(model.last_step, model.stem, index) / f"{index}{suffix}"

    def chunk_files(self, model: Model, n_chunks: int) -> list[Path]:
        """Return the file of each chunk's fits, in the order of the chunks."""
        folders = self.folders("fit_chunks", model.stem)
        return [folders[index % len(folders)] / f"{index + 1}.fit" for index in range(n_chunks)]

    def trait_tables(self, model: Model | Scorer, *folder: str) -> list[Path]:
        """Return the path FOLDER/MODEL/TRAIT.tsv under the output, for each of a model's traits."""
        return [self.path(*folder, model.stem, f"{stem}.tsv") for stem in model.traits.values()]

    def model_tables(self, model: Model) -> list[Path]:
        """Return the tables of predictions and of weights that a model writes."""
        paths = []
        if model.predicts:
            paths += self.trait_tables(model, "predictions")
        if model.has_weights:
            paths += self.trait_tables(model, "weights")
        return paths

    def scoring_files(self, model: Model | Scorer) -> list[Path]:
        """Return the path of the file in the PGS Catalog's format, for each of a model's traits."""
        return [path.with_suffix(".txt.gz") for path in self.trait_tables(model, "pgs_catalog")]

    def score_tables(self, target: Target) -> list[Path]:
        """Return a cohort's tables of scores, one for each trait of each model that scores it."""
        paths = []
        for scorer_stem in target.scorers:
            paths += self.trait_tables(self.scorers[scorer_stem], "scores", target.stem)
        return paths

    @property
    def score_format(self) -> OutputTable:
        """The declaration of the tables under scores/, which have more columns with `ancestry`."""
        return ADJUSTED_SCORES if self.reference else SCORES

    def ancestry_table(self, target: Target) -> Path:
        """Return the table of a cohort's ancestry."""
        return self.path(ANCESTRY.path.format(cohort=target.stem))

    def combining_tables(self) -> list[Path]:
        """Return the table of the parents' combining abilities, if the run predicts hybrids."""
        return [self.path(COMBINING.path)] if self.has_hybrids else []

    def tables(self) -> list[Path]:
        """Return the tables that are about the whole run, such as r2/summary.tsv."""
        return [self.path(table.path) for table in RUN_TABLES]

    def all_warnings(self) -> list[Notice]:
        """Return the warnings about the inputs, then those of the finished jobs, each text once."""
        notices = list(self.warnings)
        for stage in self.stages.values():
            for job_name in stage.names(last_links=False):
                notices += read_warnings(self.path(stage.folder, job_name, WARNINGS))
        notice_by_text: dict[str, Notice] = {}
        for notice in notices:
            notice_by_text.setdefault(notice.text, notice)
        return list(notice_by_text.values())
