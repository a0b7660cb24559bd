"""The steps that copy the user's genotypes into the store.

None follows another by its key. They all depend on the genotypes alone, and the request file of
`planning/conversion.py` is what runs them again.
"""

import math
from typing import TYPE_CHECKING

from genofit.costs import MB, ZARR_MB, Cost, Shape
from genofit.genotypes.store.layout import BYTES_PER_GENOTYPE, SHARD_VARIANTS, TILE_VARIANTS
from genofit.steps.planning.costs import SMALL_JOB_MB, labels_mb, plus_decoding, plus_survey
from genofit.steps.planning.sizing import BatchSizer, ConversionSizer, SingleJobSizer
from genofit.steps.stamps import genotype_files, label_files, time_stamps
from genofit.steps.step import Step

if TYPE_CHECKING:
    from genofit.steps.planning.planner import Planner


class InitStore(Step):
    """Reads the labels of the samples and variants, and makes an empty store with them."""

    name = "init_store"
    function = "genofit.steps.convert:init_store"
    version = 1
    label = "Reading the genotypes' labels"
    fills_store = True
    gives_linkage = True

    def plan(self, planner: "Planner") -> None:
        """Add one job that reads the files of labels, or none if the store is whole."""
        cohort = planner.cohort
        cost = plus_survey(self.cost(planner.shape), cohort)
        files = [*label_files(cohort), *planner.store.id_lists]
        planner.add_stage(
            self,
            settings={"genotypes": planner.conversion.genotypes_key},
            files=planner.digests.of_each(files),
            sizer=ConversionSizer(SingleJobSizer(cost), planner.conversion.is_needed),
        )

    def cost(self, shape: Shape) -> Cost:
        """Return the cost of writing every sample's and variant's label into a new store."""
        seconds_per_label = 1e-5
        copies_of_labels = 1.3
        return Cost(
            seconds=1 + seconds_per_label * (shape.all_samples + shape.all_variants),
            memory_mb=ZARR_MB + copies_of_labels * labels_mb(shape.all_samples, shape.all_variants),
        )


class ConvertPartition(Step):
    """Writes a share of the store's shards."""

    name = "convert_partition"
    function = "genofit.steps.convert:convert_partition"
    version = 1
    label = "Converting the genotypes"
    batched = True
    fills_store = True
    gives_linkage = True

    def plan(self, planner: "Planner") -> None:
        """Add jobs that share the separately readable runs of shards, or none if all are done."""
        cohort = planner.cohort
        cost = self.cost(planner.shape, reorders_samples=cohort.outline["reordered"])
        n_variants = planner.shape.stored_variants
        cost = plus_decoding(cost, cohort, n_variants, variants_at_once=TILE_VARIANTS)
        n_stretches = len(cohort.stretches(SHARD_VARIANTS))
        batches = BatchSizer(cost, units=min(n_stretches, math.ceil(n_variants / SHARD_VARIANTS)))
        planner.add_stage(
            self,
            settings={"genotypes": planner.conversion.genotypes_key},
            files=time_stamps(genotype_files(cohort)),
            sizer=ConversionSizer(batches, planner.conversion.is_needed),
        )

    def cost(self, shape: Shape, reorders_samples: bool) -> Cost:
        """Return the cost of copying a bed's genotypes into the store, a tile at a time.

        `reorders_samples` is whether the cohort's filesets list their samples in different orders.
        """
        seconds_per_byte = 4e-9
        memory_bytes_per_call = 3.5
        most_doubled_mb = 32
        stored_bytes_per_call = BYTES_PER_GENOTYPE["dosages" if shape.dosages else "calls"]
        n_calls = shape.stored_samples * shape.stored_variants
        n_left_out = (shape.all_samples - shape.stored_samples) * shape.stored_variants

        memory_mb: float = SMALL_JOB_MB
        if reorders_samples:  # the job then compares the labels of two filesets
            memory_mb += labels_mb(2 * shape.all_samples, shape.all_variants)
        tile_mb = memory_bytes_per_call * TILE_VARIANTS * shape.all_samples / MB
        # Measured peaks hold about twice a small tile's arrays, and a large tile's only once.
        memory_mb += tile_mb + min(tile_mb, most_doubled_mb)
        return Cost(
            seconds=seconds_per_byte * (n_calls + n_left_out / 2) * shape.call_bytes,
            memory_mb=memory_mb,
            disk_mb=n_calls * stored_bytes_per_call / MB,
            start_seconds=0.5,
        )


class FinaliseStore(Step):
    """Checks that every shard is there, and marks the store as whole."""

    name = "finalise_store"
    function = "genofit.steps.convert:finalise_store"
    version = 1
    label = "Checking the store"
    fills_store = True
    gives_linkage = True

    def plan(self, planner: "Planner") -> None:
        """Add one job, even for a whole store: every reader of the store waits for its folder."""
        planner.add_stage(
            self,
            settings={"genotypes": planner.conversion.genotypes_key},
            sizer=SingleJobSizer(self.cost(planner.shape)),
        )

    def cost(self, shape: Shape) -> Cost:
        """Return the cost of reading the record of each of the store's shards."""
        seconds_per_shard = 0.01
        seconds = 1 + seconds_per_shard * shape.stored_variants / SHARD_VARIANTS
        return Cost(seconds, SMALL_JOB_MB)


STEPS: list[Step] = [InitStore(), ConvertPartition(), FinaliseStore()]
