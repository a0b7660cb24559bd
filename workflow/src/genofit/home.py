"""Where the workflow's own files are: inside an installed wheel, or in a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[2]

# Every Snakefile that `genofit init` has written imports this name.
SNAKEFILE = str(ROOT / "Snakefile")
SCHEMA = ROOT / "workflow/schemas/config.schema.yaml"
EXAMPLE_CONFIG = ROOT / "config/config.yaml"
MODEL_SCHEMA = ROOT / "workflow/schemas/model.schema.yaml"
