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
from genofit.genotypes.store import layout as names
from genofit.genotypes.store.identity import Identity
from genofit.genotypes.store.layout import CALLS_FORMAT, DOSAGES_FORMAT, Layout
from genofit.genotypes.store.shards import COMPRESSOR, LEVEL

ROWS_PER_CHUNK = 10_000
VERSIONS = {"calls": CALLS_FORMAT, "dosages": DOSAGES_FORMAT}


def init_store(path: Path, cohort: Cohort, identity: Identity, layout: Layout) -> None:
    """Safe to repeat, and to run twice at once: the folder appears by one rename."""
    if names.is_started(path):
        return
    path = path.resolve()
    draft = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        _write_arrays(draft, cohort, layout)
        (draft / names.ROOT_METADATA).rename(draft / names.PENDING_ROOT_METADATA)
        source = {
            "format_version": VERSIONS[cohort.holds],
            "layout": asdict(layout),
            "filesets": identity,
        }
        source |= {"ploidy": cohort.ploidy, "lengths": [each.shape[0] for each in cohort.sources]}
        write_json(draft / names.SOURCE, source)
        draft.rename(path)
    except OSError:
        if not names.is_started(path):
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _write_arrays(path: Path, cohort: Cohort, layout: Layout) -> None:
    samples, variants = cohort.samples, cohort.variants
    root = zarr.create_group(path, attributes={"genofit_format_version": VERSIONS[cohort.holds]})
    scaling: dict[str, Any] = {"scale_factor": 1 / STEPS, "_FillValue": -1, "ploidy": cohort.ploidy}
    root.create_group("genofit")
    root.create_array(
        "call_dosage",
        shape=(layout.n_variants, layout.n_samples),
        dtype="int8" if cohort.holds == "calls" else "int16",
        attributes=None if cohort.holds == "calls" else scaling,
        fill_value=-1,
        chunks=(layout.tile_variants, layout.tile_samples),
        shards=(layout.shard_variants, layout.tile_samples * layout.tile_grid[1]),
        compressors=[
            BloscCodec(cname=COMPRESSOR, clevel=LEVEL, shuffle="bitshuffle"),
            Crc32cCodec(),
        ],
        chunk_key_encoding={"name": "default", "separator": "."},
        dimension_names=["variants", "samples"],
    )
    for name, columns, dimensions in [
        ("contig_id", [np.array(variants.contigs, object)], ["contigs"]),
        ("variant_contig", [variants.contig], ["variants"]),
        ("variant_position", [variants.position], ["variants"]),
        ("variant_id", [variants.id], ["variants"]),
        (
            "variant_allele",
            [variants.other_allele, variants.effect_allele],
            ["variants", "alleles"],
        ),
        ("sample_id", [samples.iid], ["samples"]),
        ("sample_family_id", [samples.fid], ["samples"]),
    ]:
        _write_labels(root, name, columns, dimensions)
    with warnings.catch_warnings():
        # xarray looks for consolidated metadata, which zarr warns is not in its standard yet.
        warnings.simplefilter("ignore", UserWarning)
        zarr.consolidate_metadata(path)


def _write_labels(
    root: zarr.Group, name: str, columns: list[np.ndarray], dimensions: list[str]
) -> None:
    length, width = len(columns[0]), (len(columns),) * (len(dimensions) - 1)
    array = root.create_array(
        name,
        shape=(length, *width),
        dtype=str if columns[0].dtype == object else columns[0].dtype,
        chunks=(min(length, ROWS_PER_CHUNK), *width),
        compressors=[ZstdCodec(), Crc32cCodec()],
        dimension_names=dimensions,
        config={"write_empty_chunks": True},
    )
    for rows in slices(length, ROWS_PER_CHUNK):
        array[rows] = np.column_stack([column[rows] for column in columns]).reshape(-1, *width)
