"""The first step of conversion: a store with everything but its genotypes."""

import shutil
import uuid
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.codecs import BloscCodec, Crc32cCodec, ZstdCodec

from genofit.files import PARTIAL_SUFFIX, write_json
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.dosages import STEPS
from genofit.genotypes.indexing import slices
from genofit.genotypes.selected import SelectedCohort
from genofit.genotypes.store.identity import Identity
from genofit.genotypes.store.layout import (
    CALLS_FORMAT,
    DOSAGES_FORMAT,
    PENDING_ROOT_METADATA,
    READERS_KEY,
    READERS_REVISION,
    ROOT_METADATA,
    SELECTED_FORMAT,
    SELECTED_SAMPLES,
    SELECTED_VARIANTS,
    SOURCE,
    Layout,
    is_started,
)
from genofit.genotypes.store.shards import COMPRESSION_LEVEL, COMPRESSOR
from genofit.genotypes.variants import Variants
from genofit.tables.samples import Samples

LABELS_PER_CHUNK = 10_000
FORMAT_VERSIONS = {"calls": CALLS_FORMAT, "dosages": DOSAGES_FORMAT}


def init_store(path: Path, cohort: Cohort, identity: Identity, layout: Layout) -> None:
    """Create a store with a cohort's labels and no genotypes yet, unless one is already there.

    It is safe to repeat, and to run twice at once, since the folder appears by one rename.
    """
    if is_started(path):
        return
    path = path.resolve()
    draft = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        _write_zarr_group(draft, cohort, layout)
        # Without its root metadata, zarr will not open a store that is still unfinished.
        (draft / ROOT_METADATA).rename(draft / PENDING_ROOT_METADATA)
        origin = {
            "format_version": _format_version(cohort),
            "layout": asdict(layout),
            "filesets": identity,
            READERS_KEY: READERS_REVISION,
            "ploidy": cohort.ploidy,
            "has_cm": cohort.variants.cm is not None,
            "lengths": [source.shape[0] for source in cohort.sources],
        }
        if isinstance(cohort, SelectedCohort):
            origin["stores"] = cohort.holds
            cohort.part.variants.astype("<i8").tofile(draft / SELECTED_VARIANTS)
            cohort.part.samples.astype("<i8").tofile(draft / SELECTED_SAMPLES)
        write_json(draft / SOURCE, origin)
        draft.rename(path)
    except OSError:
        # The rename fails if another run has started the store meanwhile, which is as good.
        if not is_started(path):
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _format_version(cohort: Cohort) -> int:
    """Return the oldest format that can hold the cohort."""
    return SELECTED_FORMAT if isinstance(cohort, SelectedCohort) else FORMAT_VERSIONS[cohort.holds]


def _write_zarr_group(path: Path, cohort: Cohort, layout: Layout) -> None:
    """Write a zarr group with the arrays of a cohort's labels, and an empty one for genotypes."""
    # Reading the labels comes first, as only then is it known whether the cohort holds calls.
    samples = cohort.samples
    variants = cohort.variants
    attributes = {"genofit_format_version": _format_version(cohort)}
    root = zarr.create_group(path, attributes=attributes)
    root.create_group("genofit")
    _declare_genotypes(root, cohort, layout)
    _write_all_labels(root, variants, samples)
    if isinstance(cohort, SelectedCohort):
        _write_all_labels(root.create_group("source"), cohort.whole.variants, cohort.whole.samples)
    with warnings.catch_warnings():
        # xarray looks for consolidated metadata, which zarr warns is not in its standard yet.
        warnings.simplefilter("ignore", UserWarning)
        zarr.consolidate_metadata(path)


def _write_all_labels(root: zarr.Group, variants: Variants, samples: Samples) -> None:
    """Write the arrays of the variants' and the samples' labels into a group."""
    _write_labels(root, "contig_id", [np.array(variants.contigs, object)], ["contigs"])
    _write_labels(root, "variant_contig", [variants.contig], ["variants"])
    _write_labels(root, "variant_position", [variants.position], ["variants"])
    if variants.cm is not None:
        _write_labels(root, "variant_cm", [variants.cm], ["variants"])
    _write_labels(root, "variant_id", [variants.id], ["variants"])
    alleles = [variants.other_allele, variants.effect_allele]
    _write_labels(root, "variant_allele", alleles, ["variants", "alleles"])
    _write_labels(root, "sample_id", [samples.iid], ["samples"])
    _write_labels(root, "sample_family_id", [samples.fid], ["samples"])


def _declare_genotypes(root: zarr.Group, cohort: Cohort, layout: Layout) -> None:
    """Write the metadata of the array `call_dosage`, whose shards `write_shard` adds later."""
    dtype = "int8"
    attributes: dict[str, Any] | None = None
    if cohort.holds == "dosages":
        dtype = "int16"
        # By these, xarray turns steps into copies, and -1 into NaN.
        attributes = {"scale_factor": 1 / STEPS, "_FillValue": -1, "ploidy": cohort.ploidy}
    _, tiles_across = layout.tile_grid
    root.create_array(
        "call_dosage",
        shape=(layout.n_variants, layout.n_samples),
        dtype=dtype,
        attributes=attributes,
        fill_value=-1,
        chunks=(layout.tile_variants, layout.tile_samples),
        shards=(layout.shard_variants, layout.tile_samples * tiles_across),
        compressors=[
            BloscCodec(cname=COMPRESSOR, clevel=COMPRESSION_LEVEL, shuffle="bitshuffle"),
            Crc32cCodec(),
        ],
        chunk_key_encoding={"name": "default", "separator": "."},
        dimension_names=["variants", "samples"],
    )


def _write_labels(
    root: zarr.Group, name: str, columns: list[np.ndarray], dimensions: list[str]
) -> None:
    """Write an array of labels: a vector from one column, or rows × columns from several."""
    n_rows = len(columns[0])
    row_shape = (len(columns),) if len(columns) > 1 else ()
    array = root.create_array(
        name,
        shape=(n_rows, *row_shape),
        dtype=str if columns[0].dtype == object else columns[0].dtype,
        chunks=(min(n_rows, LABELS_PER_CHUNK), *row_shape),
        compressors=[ZstdCodec(), Crc32cCodec()],
        dimension_names=dimensions,
        config={"write_empty_chunks": True},
    )
    for rows in slices(n_rows, LABELS_PER_CHUNK):
        chunk = np.column_stack([column[rows] for column in columns])
        array[rows] = chunk.reshape(-1, *row_shape)
