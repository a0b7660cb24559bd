"""A run that is finished but for its report, at a size or in a shape that no test could fit."""

import os
from dataclasses import dataclass, field

import numpy as np

from genofit.cluster.resources import Jobs, Machine
from genofit.config.settings import load_config
from genofit.files import save_arrays, write_json
from genofit.home import SCHEMA
from genofit.models.registry import read_models
from genofit.outputs import PREDICTIONS, RUN_TABLES
from genofit.steps.plan import FULL_SUMMARY, HELD_OUT_PAIRS, Model, Plan, Stage
from genofit.study.saved import ARRAYS, FACTS
from genofit.tsv import cells

KINDS = {False: "quantitative", True: "binary"}


@dataclass
class Made:
    """Every second trait is binary, unless `binary` is false."""

    n_samples: int = 400
    n_traits: int = 2
    binary: bool = True
    chunks: dict = field(default_factory=lambda: {"1": 5, "2": 4})  # how many on each chromosome
    chunk_variants: int = 50
    models: dict = field(default_factory=lambda: {"ridge": {}})
    mapped: bool = True
    r2: float = 0.3
    unit: float = 1
    covariates: tuple = ("age",)
    settings: dict = field(default_factory=dict)  # sections of the config
    cv: dict = field(default_factory=dict)  # columns of the summary
    test: dict = field(default_factory=dict)  # the same, of a test set
    rows: dict = field(default_factory=dict)  # of other tables, for each model and trait
    warnings: tuple = ()  # notices

    def write(self, folder):
        self.rng = np.random.default_rng(0)
        traits = {f"trait{i}": bool(self.binary and i % 2) for i in range(self.n_traits)}
        plan, chunks = self._plan(folder, list(traits)), list(self._chunks())
        n_variants = len(chunks) * self.chunk_variants
        facts = {
            "n_samples": self.n_samples,
            "n_variants": n_variants,
            "excluded": {"samples": {}, "variants": {}},
            "folds": list("12345"),
            "encoding": [{"name": n, "n_missing": 0, "levels": None} for n in self.covariates],
            "validated": True,
            "environment": None,
            "new_parents": False,
            "fits": None,
            "seed": 1,
            "chunks": chunks,
            "n_records": self.n_samples,
            "n_ungenotyped_records": 0,
            "n_individuals": self.n_samples,
            "n_genotyped": self.n_samples,
            "traits": {
                name: {"kind": KINDS[binary], "case": "1", "n_phenotyped": self.n_samples}
                for name, binary in traits.items()
            },
        }
        for step in ("select_subset", "split_samples"):
            write_json(plan.folder(step) / FACTS, facts)
        self._write_arrays(plan, traits)
        tables = self._tables(plan, chunks, traits)
        for table in RUN_TABLES:
            table.write_rows(plan.path(table.path), tables.get(table.name, []))
        write_json(plan.folder("aggregate_r2") / FULL_SUMMARY, tables["summary"])
        return plan

    def _plan(self, folder, traits):
        config = load_config(
            {"genotypes": "cohort", "models": self.models} | self.settings, [], SCHEMA
        )
        config["models"] = read_models(config["models"])
        models, steps = {}, [("select_subset", ""), ("split_samples", ""), ("write_report", "")]
        steps.append(("aggregate_r2", ""))
        for name, settings in config["models"].items():
            step = "fit_genome" if settings["estimator"] == "bayes" else "fit_chunks"
            own = {trait: trait for trait in settings["traits"] or traits}
            models[name] = Model(name, name, own, step, settings["stack"], True, False)
            steps.append((models[name].last_step, name))
        one = Jobs(1, 1, 1, 1, 1, 1)
        return Plan(
            config=config,
            config_files=[],
            output=str(folder),
            store=str(folder / "store"),
            converts=False,
            outline={},
            ploidy=2,
            samples_file="",
            models=models,
            repeats={},
            scorers={},
            targets={},
            figures={name: name for name in traits},
            stages={"/".join(filter(None, step)): Stage(*step, {}, {}, one) for step in steps},
            warnings=list(self.warnings),
            machine=Machine(1),
            site_resources={},
            sbatch_extra=[],
        )

    def _chunks(self):
        places = [(chrom, i) for chrom, count in self.chunks.items() for i in range(count)]
        for number, (chrom, i) in enumerate(places, 1):
            ends = (3_000_000 * i + 1, 3_000_000 * (i + 1)) if self.mapped else (None, None)
            place = {"chrom": chrom, "start": ends[0], "end": ends[1]}
            yield {"chunk": number, **place, "n_variants": self.chunk_variants}

    def _write_arrays(self, plan, traits):
        """Traits of one kind share their files, to spare the disk."""
        genetic, noise = self.rng.normal(size=(2, self.n_samples))
        liability = genetic + 1.5 * noise
        values = {False: self.unit * liability, True: (liability > 1).astype(float)}
        predicted = {False: self.unit * genetic, True: 1 / (1 + np.exp(1.1 - 1.1 * genetic))}
        arrays = {f"trait{i}": values[binary] for i, binary in enumerate(traits.values())}
        arrays["fold0"] = np.arange(self.n_samples) % 5
        arrays["is_test"] = np.zeros(self.n_samples, bool)
        save_arrays(plan.folder("split_samples") / ARRAYS, arrays)
        for binary, own in predicted.items():
            pair = {"cv.observed": values[binary], "cv.predicted": own}
            save_arrays(plan.path(f"{binary}.npz"), pair)
        names = [f"sample{i}" for i in range(self.n_samples)]
        columns = dict.fromkeys(PREDICTIONS.columns, ("NA",) * self.n_samples)
        columns |= {"FID": names, "IID": names, "genetic_value": cells(genetic)}
        PREDICTIONS.write_columns(plan.path("ranked.tsv"), columns)
        for model in plan.predicting_models:
            tables = plan.trait_tables(model, "predictions")
            for folder in (plan.folder(model.last_step, model.stem), tables[0].parent):
                folder.mkdir(parents=True)
            for trait, table in zip(model.traits, tables, strict=True):
                os.link(
                    plan.path(f"{traits[trait]}.npz"), plan.result(model, trait, HELD_OUT_PAIRS)
                )
                os.link(plan.path("ranked.tsv"), table)

    def _tables(self, plan, chunks, traits):
        tables = {"summary": [], "chromosomes": [], "chunks": [], "regions": []}
        for model in plan.models.values():
            for trait in model.traits:
                names = {"model": model.name, "trait": trait, "kind": KINDS[traits[trait]]}
                if model.per_chunk:
                    tables["chunks"] += self._chunk_rows(names, chunks, model.predicts)
                else:
                    shares = self.rng.dirichlet(np.ones(len(chunks)))
                    tables["regions"] += [
                        names | chunk | {"variance_share": share, "probability": self.rng.random()}
                        for chunk, share in zip(chunks, shares, strict=True)
                    ]
                if model.predicts:
                    tables["summary"].append(names | self._summary() | self.cv)
                if self.test:
                    tables["summary"].append(tables["summary"][-1] | {"split": "test"} | self.test)
                for table, rows in self.rows.items():
                    tables.setdefault(table, []).extend(names | row for row in rows)
                if model.per_chunk and model.predicts:
                    tables["chromosomes"] += [
                        names | {"chrom": chrom, "n_variants": 1} | self._scores(share)
                        for chrom, share in zip(self.chunks, self.rng.random(9999), strict=False)
                    ]
        return tables

    def _chunk_rows(self, names, chunks, stacked):
        """The middle chunk is the peak."""
        gains = self.r2 * self.rng.normal(0.002, 0.002, len(chunks))
        gains[len(chunks) // 2] = self.r2 * 0.02
        drops = gains / 2 if stacked else [None] * len(chunks)
        for chunk, gain, drop in zip(chunks, gains, drops, strict=True):
            yield names | chunk | {"gain": gain, "r2_drop": drop}

    def _scores(self, share=1.0):
        r2 = share * self.r2
        return {"r2": r2, "r2_low": r2 - 0.04, "r2_high": r2 + 0.04, "gain": r2 - 0.1}

    def _summary(self):
        gain = {"r2_covariates": 0.1, "gain_low": self.r2 - 0.13, "gain_high": self.r2 - 0.07}
        sizes = {"n_samples": self.n_samples, "n_variants": 1}
        others = dict.fromkeys(["pearson_r", "slope", "brier"], 2 * self.r2)
        others |= dict.fromkeys(["auc", "auc_score", "auc_full"], 2 * self.r2)
        others |= {"selected": 1.0, "selected_low": 0.5, "selected_high": 1.5, "n_cases": 9}
        others["deciles"] = [[50_000, 1000 * tenth] for tenth in range(10)]
        return {"split": "cv", "cohort": None} | sizes | self._scores() | gain | others
