"""What the report says of a study of hybrids."""

from collections.abc import Iterator

from genofit.outputs import Row
from genofit.report.data import Results
from genofit.wording import counted


def note_on_parents(results: Results, best: Row) -> str:
    """Return a sentence on which hybrids a cross-validated accuracy holds for, or else ""."""
    columns = results.config["phenotypes"]["parents"]
    validation = results.config["validation"]
    if not columns or best["split"] != "cv" or validation["environment"]:
        return ""
    if validation["hold_out"] == "parents":
        return "That is for hybrids whose parents are both new. Those of tested parents are easier."
    if validation["group_by"] in columns:
        return f"That is for hybrids whose {validation['group_by']} parent is new."
    return (
        "That is for hybrids whose parents were tested in other hybrids. For new parents it is "
        "lower: to see by how much, set “validation.hold_out: parents”."
    )


def hybrid_methods(results: Results) -> Iterator[str]:
    """Yield the sentences of the methods on the hybrids and their model, if there are any."""
    columns = results.config["phenotypes"]["parents"]
    if not columns:
        return
    yield (
        "The genotyped samples were parents, and the records were of "
        f"{counted(results.study.n_individuals, 'hybrid')} of {columns[0]} by {columns[1]}, which "
        "count as the samples below."
    )
    yield (
        "A hybrid's genetic value was the sum of its parents' general combining abilities, with "
        "the genomic relationships within each pool as their covariances, and of its specific "
        "combining ability, with the products of those."
    )
