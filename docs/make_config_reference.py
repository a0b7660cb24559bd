"""Writes config/README.md from the schema. Run it after every change to the schema."""

import json
from pathlib import Path

import yaml

from genofit.config.schema import all_keys, describe
from genofit.config.values import Schema

ROOT = Path(__file__).resolve().parents[1]
INTRODUCTION = """\
<!-- Written by docs/make_config_reference.py from workflow/schemas/config.schema.yaml. -->
# Configuration

Write a YAML file and pass it with `--configfile`. To fit models, only `genotypes` is required:

```yaml
genotypes: data/cohort        # cohort.bed, cohort.bim and cohort.fam
phenotypes:
  file: data/phenotypes.tsv
  traits: [yield]
```

Relative paths start at the working directory (`--directory`). A key that is left out or `null`
gets its default: your file is never merged with the example. An unknown key is an error.
[Input files](../docs/inputs.md) describes the files that a config names.

| Start from | For |
|---|---|
| [config.yaml](config.yaml) | The commented example |
| [subset.yaml](subset.yaml) | A subset of samples and variants |
| [elastic_net.yaml](elastic_net.yaml) | A class path, a grid search and a test set |

**A config can name code, so trust it as you would a script.** A class path in
`models.NAME.estimator` is imported and called, and `cluster.prologue` runs in a shell.
"""
TABLE_HEAD = "| Key | Takes | Default | Meaning |\n|---|---|---|---|"


def row(key: str, schema: Schema) -> str:
    default = schema.get("default")
    shown = default if isinstance(default, str) else json.dumps(default)
    cell = f"`{shown}`" if "default" in schema else "required"
    return f"| `{key}` | {describe(schema)} | {cell} | {schema['description']} |"


def reference() -> str:
    schema = yaml.safe_load((ROOT / "workflow/schemas/config.schema.yaml").read_bytes())
    top, sections = ["## Top level", "", TABLE_HEAD], []
    for name, part in schema["properties"].items():
        if rows := [row(*key) for key in all_keys(part, name)]:
            sections += ["", f"## `{name}`", "", part["description"], "", TABLE_HEAD, *rows]
        else:
            top.append(row(name, part))
    return "\n".join([INTRODUCTION, *top, *sections, ""])


if __name__ == "__main__":
    (ROOT / "config/README.md").write_text(reference(), encoding="utf-8")
