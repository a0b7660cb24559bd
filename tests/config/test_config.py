import json
import runpy
from pathlib import Path

import pytest
from snakemake.common.configfile import load_configfile

from genofit.config.regions import parse_region
from genofit.config.schema import read_section
from genofit.config.settings import load_config, locate
from genofit.errors import ConfigError
from genofit.models.registry import read_models

ROOT = Path(__file__).parents[2]
SCHEMA = ROOT / "workflow/schemas/config.schema.yaml"


@pytest.fixture
def load(write):
    def load(text, **overrides):
        path = write(f"genotypes: g\n{text}\n", "config.yaml")
        config = load_config(load_configfile(str(path)) | overrides, [path], SCHEMA)
        return config | {"models": read_models(config["models"])}

    return load


def test_genotypes_alone_gets_every_default(load):
    config = load("")
    assert config == json.loads(json.dumps(config)) == load("models:\nvalidation:")
    assert config["output"] == "results"
    assert config["validation"]["folds"] == 5
    assert list(config["models"]) == ["ridge"]
    assert config["models"]["ridge"]["params"] == {"alpha": "auto"}


@pytest.mark.parametrize(
    ("text", "key", "value"),
    [
        ("variants: {min_maf: 1e-3}", "variants.min_maf", 0.001),
        ("variants: {first: 1e4}", "variants.first", 10_000),
        ("variants: {first: 010}", "variants.first", 10),
        ("variants: {chromosomes: 11}", "variants.chromosomes", ["11"]),
        ("phenotypes: {traits: [007, 1.10, no]}", "phenotypes.traits", ["007", "1.10", "no"]),
        ("phenotypes: {cases: {01: yes}}", "phenotypes.cases", {"01": "yes"}),
        ("phenotypes: {missing: [-9, '']}", "phenotypes.missing", ["-9", ""]),
        ("output: 2024-01-05", "output", "2024-01-05"),
        ("output: é $(x) {y}", "output", "é $(x) {y}"),
        ("validation: {test: '0.2'}", "validation.test", 0.2),
        ("validation: {test: ids.txt}", "validation.test", "ids.txt"),
        ("chunks: {variants: Auto}", "chunks.variants", "auto"),
        ("cluster: {request_memory: No}", "cluster.request_memory", False),
        ("models: {bayes: }", "models.bayes.estimator", "bayes"),
        ("models: {ridge: {params: {alpha: 1e3}}}", "models.ridge.params", {"alpha": 1000}),
        (
            "models: {m: {estimator: a.B, params: {tol: 1e-4, x: None, y: '1'}}}",
            "models.m.params",
            {"tol": 0.0001, "x": None, "y": "1"},
        ),
        ("models: {m: {estimator: a.B, grid: {C: 1}}}", "models.m.grid", {"C": [1]}),
        ("models: {a: &a {estimator: bayes}, b: {<<: *a}}", "models.b.estimator", "bayes"),
        ("models: {bayes: &a {traits: [01]}, ridge: {<<: [*a]}}", "models.ridge.traits", ["01"]),
        (
            "models: {bayes: &a {traits: 01}, ridge: {traits: 1, <<: *a}}",
            "models.ridge.traits",
            ["1"],
        ),
    ],
)
def test_values_are_read_as_typed_and_by_the_schema(load, text, key, value):
    setting = load(text)
    for name in key.split("."):
        setting = setting[name]
    assert setting == value


def test_the_command_line_wins_and_its_text_is_converted(load):
    assert load("validation: {folds: 3}", validation={"folds": "10"})["validation"]["folds"] == 10


@pytest.mark.parametrize(
    ("text", "key", "message"),
    [
        ("phenotype: {}", "phenotype", 'Did you mean "phenotypes"'),
        ("min_maf: 0.1", "min_maf", "Did you mean variants.min_maf"),
        ("validation.folds: 3", "validation.folds", "Write it nested"),
        ("output: a\noutput: b", "output", "given twice, on lines 2 and 3"),
        ("phenotypes: p.tsv", "phenotypes", "takes key: value pairs"),
        ("phenotypes: {traits: []}", "phenotypes.traits", "the list is empty"),
        ("phenotypes: {traits: [a: b]}", "phenotypes.traits", "item 1 is key: value pairs"),
        ("phenotypes: {types: {y: binery}}", "phenotypes.types.y", 'Did you mean "binary"'),
        ("phenotypes: {traits: [a, a, '']}", "phenotypes.traits", "item 3 is empty"),
        ("predict: {a: {genotypes: []}}", "predict.a.genotypes", "the list is empty"),
        ("predict: {a: {genotypes: [g, [h]]}}", "predict.a.genotypes", "item 2 is a list"),
        ("predict: {a: {genotypes: }}", "predict.a.genotypes", "has no value"),
        ("predict: {'': {genotypes: g}}", "predict", "a name is empty"),
        ("phenotypes: {cases: {1: a, 01: b}}", "phenotypes.cases.01", "Put both in quotes"),
        ("output: &a [*a]", "output" + "[0]" * 20, "refers to itself"),
        ("validation: {folds: 1}", "validation.folds", "2 or more, or 0"),
        ("validation: {test: 20%}", "validation.test", "above 0 and below 1"),
        ("variants: {first: 1.000}", "variants.first", "no thousands separator"),
        ("variants: {min_maf: '0,01'}", "variants.min_maf", "Use a decimal point"),
        ("variants: {regions: ['6']}", "variants.regions", "is not a region"),
        ("variants: {regions: ['6:0-5']}", "variants.regions", "starts at 0"),
        ("variants: {regions: ['6:9-5']}", "variants.regions", "ends before it starts"),
        ("covariates: {columns: [age]}", "covariates.columns", "covariates.file is not set"),
        ("models: {m: {}}", "models.m.estimator", "is required"),
        ("models: {m: {estimator: rigde}}", "models.m.estimator", 'Did you mean "ridge"'),
        ("models: {ridge: {alpha: 1}}", "models.ridge.alpha", "belongs under params"),
        ("models: {ridge: {params: {C: 1}}}", "models.ridge.params.C", 'takes only "alpha"'),
        ("models: {ridge: {params: {alpha: -1}}}", "models.ridge.params.alpha", "at least 0"),
        ("models: {linear: {params: {penalty: l1}}}", "models.linear.params.alpha", "a number"),
        ("models: {linear: {params: {l1_ratio: 1}}}", "models.linear.params.l1_ratio", "elastic"),
        ("models: {ridge: {grid: {alpha: [1]}}}", "models.ridge.grid", "tunes itself"),
        ("models: {bayes: {params: {a: 1}}}", "models.bayes.params.a", "takes no params"),
        ("models: {bayes: {stack: false}}", "models.bayes.stack", "no per-chunk scores"),
        ("models: {m: {estimator: a.B, grid: {C: []}}}", "models.m.grid.C", "is empty"),
        ("predict: {trial: {}}", "predict.trial.genotypes", "is required"),
        ("trained: {ridge: {path: p}}\npredict: {c: {genotypes: c}}", "trained.ridge", "that name"),
        ("dask: {scheduler: slrum}", "dask.scheduler", 'Did you mean "slurm"'),
    ],
)
def test_a_fault_names_its_key_and_the_fix(load, text, key, message):
    with pytest.raises(ConfigError, match=message) as error:
        load(text)
    assert error.value.key == key


def test_a_parsed_section_is_read_by_a_schema_of_its_own():
    ratio = {"type": "number", "exclusiveMinimum": 0, "maximum": 1, "default": 0.5}
    schema = {"properties": {"penalty": {"enum": ["l1", "l2"], "default": "l2"}, "ratio": ratio}}
    assert read_section({"penalty": "L1"}, schema, "p") == {"penalty": "l1", "ratio": 0.5}
    with pytest.raises(ConfigError, match=r'p.ratio: takes a number above 0 and at most 1, not "2'):
        read_section({"ratio": 2}, schema, "p")
    with pytest.raises(ConfigError, match=r'p.penalti: unknown key. Did you mean "penalty"'):
        read_section({"penalti": "l1"}, schema, "p")


def test_a_key_is_located_in_the_file_that_sets_it(write):
    files = [write("a: 1\nmodels:\n  v1.2:\n    stack: no\n", "a.yaml"), write("a: 2", "b.yaml")]
    assert locate("models.v1.2.stack", files).endswith("a.yaml, line 4")
    assert locate("models.v1.2.estimator", files).endswith("a.yaml, line 3")
    assert locate("a", files).endswith("b.yaml, line 1")


def test_a_region_as_a_genome_browser_writes_it():
    assert parse_region("chr6:25,000,000–34,000,000") == ("chr6", 25_000_000, 34_000_000)


def test_the_config_reference_is_current():
    reference = runpy.run_path(str(ROOT / "docs/make_config_reference.py"))["reference"]()
    written = (ROOT / "config/README.md").read_text(encoding="utf-8")
    assert written == reference, "run: python docs/make_config_reference.py"


def test_the_runs_own_cohort_has_every_key_of_a_scored_one():
    settings = {
        "genotypes": "g",
        "trained": {"score": {"path": "score.tsv", "trait": "y"}},
        "predict": {"new": {"genotypes": "new"}},
    }
    cohorts = load_config(settings, [], SCHEMA)["predict"]
    assert cohorts["training"].keys() >= cohorts["new"].keys()
