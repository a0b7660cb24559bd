"""The declaration of every step. Each module here goes with the rule file of the same name."""

from genofit.steps.declared import (
    ancestry,
    breeding,
    convert,
    export,
    fit,
    gwas,
    predict,
    report,
    select,
)
from genofit.steps.step import Step

# By name, in the order in which they are planned. A step may follow only those before it.
STEPS: dict[str, Step] = {
    step.name: step
    for step in [
        *convert.STEPS,
        *select.STEPS,
        *gwas.STEPS,
        *fit.STEPS,
        *predict.STEPS,
        *ancestry.STEPS,
        *predict.WRITING_STEPS,
        *breeding.STEPS,
        *report.STEPS,
        *export.STEPS,
    ]
}
