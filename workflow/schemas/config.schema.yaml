# Every config key. genofit/config/schema.py checks a config against it, and
# docs/make_config_reference.py writes config/README.md from it.
#
# A key that takes a path has `format: path`, and a `role` that says how a run notices a change in
# it: table, genotypes, model or written. genofit/config/input_files.py explains them.
$schema: https://json-schema.org/draft/2020-12/schema
type: object
additionalProperties: false
properties:
  genotypes:
    description: >-
      A bed, pgen, VCF, BCF, BGEN, HapMap file, marker matrix or genofit store; a list of them, with
      other variants or other samples; or a pattern with `{chrom}`.
      A bare prefix means the .bed, or else the .pgen. Required, unless
      `trained` or `ancestry` is given.
    role: genotypes
    anyOf:
      - &path {type: string, format: path}
      - &paths {type: array, minItems: 1, items: *path}
      - {type: "null"}
    default: null
  output:
    description: The folder for results.
    role: written
    type: string
    format: path
    default: results
  store:
    description: >-
      The zarr copy of the genotypes, which analyses may share. `null`: `genotypes.zarr` under
      `output`.
    role: written
    type: [string, "null"]
    format: path
    default: null
  pedigree:
    description: >-
      A table of individuals and their two parents, which makes `gblup` and `blend` single-step. A
      run that only scores may name one too, with individuals born since training.
    role: table
    type: [string, "null"]
    format: path
    default: null

  genotype_options:
    description: What the genotype files do not say themselves.
    type: object
    additionalProperties: false
    default: {}
    properties:
      <<: &reading_options
        values:
          description: "`auto`: dosages where the file has them. `calls`: hard calls only."
          enum: [auto, calls, dosages]
          default: auto
        ploidy:
          description: The most copies of an allele that a sample can have.
          type: integer
          minimum: 2
          maximum: 16
          default: 2
        coding:
          description: >-
            What a marker matrix's numbers mean. `copies`: 0 to the ploidy. `centred`: -1 to 1.
            `share`: 0 to 1. `dart`: 0 and 1 are the homozygotes, and 2 the heterozygote. `auto`:
            what the file states, or else `copies` or `centred`, with a warning if in doubt.
          enum: [auto, copies, centred, share, dart]
          default: auto
        missing:
          description: Further codes for a missing call in a marker matrix or HapMap, such as `[9]`.
          type: array
          items: {type: string}
          default: []
        map:
          description: For a marker matrix or a laboratory's file, a table of marker, chromosome and position.
          role: table
          type: [string, "null"]
          format: path
          default: null
        map_unit:
          description: >-
            The unit of the positions in `map`, or in a marker matrix. `auto`: cM where they have
            fractions, or are headed so; otherwise base pairs.
          enum: [auto, bp, cM]
          default: auto
        samples:
          description: For a BGEN, its .sample file, if that has another name.
          role: table
          type: [string, "null"]
          format: path
          default: null
        build:
          description: >-
            The genome build, such as GRCh38. Saved models keep it, and a cohort on another build is
            matched by ID.
          type: [string, "null"]
          default: null
        species:
          description: >-
            With `human`, chromosomes 23, 24 and 26 are X, Y and MT, which `variants.min_hwe_p` and
            the principal components leave alone. With `other`, they are autosomes. So they are with
            `null`, but a 23 that looks like X gives a warning.
          enum: [human, other, null]
          default: null
      convert:
        description: >-
          What the store holds. `all`: every genotype. `selected`: only those that the filters on IDs
          and positions keep, and those that principal components use, in a store of its own. `auto`:
          `selected` if no `store` is named, and that saves over half of a store of 1 GB or more.
        enum: [auto, all, selected]
        default: auto

  phenotypes:
    description: The traits to predict.
    type: object
    additionalProperties: false
    default: {}
    properties:
      file:
        description: "A table keyed by IID, or by FID and IID. `null`: column 6 of the .fam."
        role: table
        type: [string, "null"]
        format: path
        default: null
      id:
        description: >-
          The heading of the column of sample IDs, where it is no usual one. Other tables may use it
          too.
        type: [string, "null"]
        default: null
      traits:
        description: "The columns to use. `null`: all that hold a trait."
        type: [array, "null"]
        minItems: 1
        uniqueItems: true
        items: {type: string}
        default: null
      types:
        description: "`trait: quantitative` or `trait: binary`, where the values leave doubt."
        type: object
        additionalProperties: {enum: [quantitative, binary]}
        default: {}
      cases:
        description: "`trait: value`: the value that means case. Needed for a trait of two words."
        type: object
        additionalProperties: {type: string}
        default: {}
      missing:
        description: >-
          The codes that mean missing, in place of −9: a list for every trait, or `trait: [codes]`.
          NA, NaN, `.` and an empty cell always do.
        type: [array, object, "null"]
        items: {type: string, minLength: 0}
        additionalProperties: {type: array, items: {type: string, minLength: 0}}
        default: null
      prevalence:
        description: "`trait: share`: how common a binary trait is in the population, for `r2_liability`."
        type: object
        additionalProperties: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}
        default: {}
      lower_is_better:
        description: >-
          The traits whose best candidates have the lowest values, such as a disease score. Their
          `rank` 1 is the lowest. A change refits nothing.
        type: array
        uniqueItems: true
        items: {type: string}
        default: []
      repeated:
        description: "`true`: a sample may have many rows, such as plots. For `gblup` and `blend`."
        type: boolean
        default: false
      weights:
        description: >-
          A column with each row's weight, the inverse of its relative error variance. For `gblup` and
          `blend`.
        type: [string, "null"]
        default: null
      ungenotyped:
        description: >-
          Whether to `keep` or `drop` the records of individuals without genotypes, such as checks.
          `keep` is for `gblup` and `blend`. `auto`: keep with a `pedigree`, and otherwise drop with a
          warning.
        enum: [auto, drop, keep]
        default: auto
      parents:
        description: >-
          Two columns, such as `[dent, flint]`. Each row is then of the hybrid of those two lines, and
          `genotypes` holds the lines. For `gblup`.
        type: [array, "null"]
        minItems: 2
        maxItems: 2
        uniqueItems: true
        items: {type: string}
        default: null
      split_by:
        description: A column such as the site. Each trait becomes one `TRAIT:LEVEL` for each level.
        type: [string, "null"]
        default: null

  covariates:
    description: Other effects, fitted on training samples only. All but `random` are unpenalised.
    type: object
    additionalProperties: false
    default: {}
    properties:
      file:
        description: A table keyed by IID, or by FID and IID; or a list of them.
        role: table
        anyOf: [*path, *paths, {type: "null"}]
        default: null
      columns:
        description: >-
          The columns to use. `null`: all but `validation.group_by`. A column with over 50 levels
          must be named here. With `phenotypes.repeated`, they may be in the phenotype table.
        type: [array, "null"]
        uniqueItems: true
        items: {type: string}
        default: null
      categorical:
        description: Columns whose numbers are labels. Columns of text always are.
        type: array
        items: {type: string}
        default: []
      missing:
        description: "As `phenotypes.missing`: a list for every covariate, or `column: [codes]`."
        type: [array, object, "null"]
        items: {type: string, minLength: 0}
        additionalProperties: {type: array, items: {type: string, minLength: 0}}
        default: null
      random:
        description: >-
          Columns of labels, such as the cage or block, whose effects are shrunk by a learnt
          variance. They may be in the phenotype table. For `gblup` and `blend`.
        type: array
        uniqueItems: true
        items: {type: string}
        default: []
      pcs:
        description: >-
          How many principal components to add. They come from the whole genome, whatever
          `variants` selects, but without `variants.exclude` and `variants.exclude_regions`.
        type: integer
        minimum: 0
        default: 0

  samples:
    description: Which samples to use. The filters apply in this order.
    type: object
    additionalProperties: false
    default: {}
    properties:
      keep:
        description: A file of the sample IDs to keep.
        role: table
        type: [string, "null"]
        format: path
        default: null
      remove:
        description: A file of the sample IDs to leave out.
        role: table
        type: [string, "null"]
        format: path
        default: null
      first:
        description: Keep the first N samples that remain.
        type: [integer, "null"]
        minimum: 1
        default: null
      max_missing:
        description: >-
          The largest share of missing calls that a sample may have, over the variants that pass
          `variants.chromosomes` to `variants.first`.
        type: number
        minimum: 0
        maximum: 1
        default: 1.0

  variants:
    description: Which variants to use. The filters apply in this order.
    type: object
    additionalProperties: false
    default: {}
    properties:
      chromosomes:
        description: "The chromosomes to keep; `11` and `chr11` are the same, and `1-22` is a range. `null`: all."
        type: [array, "null"]
        minItems: 1
        items: {type: string}
        default: null
      regions:
        description: >-
          The regions to keep, such as `["6:25000000-34000000"]`. Positions count from 1, and both
          ends are included. A variant at position 0 or less lies in no region.
        type: [array, "null"]
        minItems: 1
        items: {type: string}
        default: null
      exclude_regions:
        description: The regions to leave out, written as `regions` are.
        type: [array, "null"]
        items: {type: string}
        default: null
      extract:
        description: A file of the variant IDs to keep.
        role: table
        type: [string, "null"]
        format: path
        default: null
      exclude:
        description: A file of the variant IDs to leave out.
        role: table
        type: [string, "null"]
        format: path
        default: null
      first:
        description: Keep the first N variants that remain.
        type: [integer, "null"]
        minimum: 1
        default: null
      min_maf:
        description: >-
          The lowest minor allele frequency, over the selected samples. Constant variants are
          always left out.
        type: number
        minimum: 0
        maximum: 0.5
        default: 0.0
      max_missing:
        description: The largest share of missing calls, over the selected samples.
        type: number
        minimum: 0
        maximum: 1
        default: 1.0
      min_mac:
        description: The fewest copies of the minor allele, over the selected samples.
        type: number
        minimum: 0
        default: 0
      min_hwe_p:
        description: >-
          The lowest p-value of the exact Hardy-Weinberg test, over the selected samples. X, Y and MT
          are not tested. Not for inbred lines or polyploids.
        type: number
        minimum: 0
        maximum: 1
        default: 0
      min_info:
        description: >-
          The lowest imputation r²: the dosages' variance over that expected from their frequency.
        type: number
        minimum: 0
        maximum: 1
        default: 0
      groups:
        description: >-
          A table of variant ID and label, such as coding or not. It filters nothing: `bayes` and
          `blend` learn how large each label's effects are.
        role: table
        type: [string, "null"]
        format: path
        default: null

  chunks:
    description: Each chromosome's variants are split, in file order, into near-equal chunks.
    type: object
    additionalProperties: false
    default: {}
    properties:
      variants:
        description: >-
          The most variants in a chunk. `auto`: a hundredth of the kept variants, from 50 to 1,000,
          with many small contigs pooled.
        anyOf:
          - {enum: [auto]}
          - {type: integer, minimum: 1}
        default: auto

  validation:
    description: How samples are held out. One assignment of folds serves every trait and model.
    type: object
    additionalProperties: false
    default: {}
    properties:
      folds:
        description: >-
          The number of cross-validation folds. Stacking needs at least 3. `0`: one fit to all
          training samples, evaluated on `test` if there is one. `groups`: a fold for each of `group_by`.
        anyOf:
          - {enum: [groups]}
          - {type: integer, minimum: 0, maximum: 100}
        default: 5
      repeats:
        description: How many times the folds are drawn and fitted. Statistics are the means.
        type: integer
        minimum: 1
        maximum: 20
        default: 1
      hold_out:
        description: >-
          `samples`: a sample is held out with all its traits. `records`, as in sparse testing: its
          traits are spread evenly over the folds, or placed by a `trait` column in `file`.
          `parents`: the parents of hybrids are in the folds, and a hybrid is evaluated when both are new.
        enum: [samples, records, parents]
        default: samples
      seed:
        description: The seed of every random choice.
        type: integer
        minimum: 0
        default: 1
      file:
        description: Your own folds, as a table with FID, IID and fold. It overrides `folds`.
        role: table
        type: [string, "null"]
        format: path
        default: null
      group_by:
        description: >-
          `FID`, or a column of the phenotype or covariate table. Each group stays in one fold.
        type: [string, "null"]
        default: null
      environment:
        description: >-
          A column of the records, such as the year or the site. Each level is held out in turn, in
          place of `folds`. For `gblup` and `blend`.
        type: [string, "null"]
        default: null
      forward:
        description: Whether each level of `environment` is predicted only from those before it.
        type: boolean
        default: false
      relatives:
        description: >-
          A table of related pairs, such as the .kin0 of KING or plink2. Each family that they
          connect stays in one fold, or in the test set.
        role: table
        type: [string, "null"]
        format: path
        default: null
      report_by:
        description: "Columns to break accuracy down by, such as family or site. `null`: `group_by`."
        type: [array, "null"]
        uniqueItems: true
        items: {type: string}
        default: null
      stratify_by:
        description: A trait to balance across folds. Without it, no phenotype affects the folds.
        type: [string, "null"]
        default: null
      test:
        description: >-
          A test set, set aside first and by whole group: a share of the samples, or a file of IDs.
        role: table
        anyOf:
          - {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}
          - {type: string, format: path}
          - {type: "null"}
        default: null

  models:
    description: The models to fit, each under a name of your choice. Without any, `ridge` alone.
    type: object
    default: {ridge: {estimator: ridge}}
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        estimator:
          description: >-
            `ridge` (fast, per chunk), `linear` (dask-ml, per chunk), `bayes` (genome-wide, for any
            size), `gblup` (mixed models), `blend` (both, the most accurate), or the class path of a scikit-learn-style estimator, such as
            `sklearn.linear_model.ElasticNet`. `null`: the model's name.
          type: [string, "null"]
          default: null
        params:
          description: >-
            The estimator's arguments. `ridge` and `linear` take `alpha`, the penalty: `auto`
            (the default, by likelihood in each training set) or a number, 0 being least squares.
            `linear` also takes `penalty`: `l2` (the default), `l1`, or `elastic_net` with its
            `l1_ratio` (0.5). The last two need a number for `alpha`. `gblup` takes `kernel`:
            `additive` (the default) or `gaussian`; and `joint: true`, to fit its traits together.
            `bayes` and `blend` take none.
          type: object
          default: {}
        grid:
          description: >-
            `argument: [values]`, searched within each training set. For a class path only.
          type: object
          default: {}
        scoring:
          description: The scikit-learn scorer that chooses from `grid`, such as `neg_brier_score`.
          type: [string, "null"]
          default: null
        traits:
          description: "The traits to fit this model to. `null`: all."
          type: [array, "null"]
          minItems: 1
          uniqueItems: true
          items: {type: string}
          default: null
        scores:
          description: >-
            Entries of `trained` that the model builds on. Their coefficients are learnt within
            each training set. For `bayes`, `gblup` and `blend`.
          type: array
          uniqueItems: true
          items: {type: string}
          default: []
        stack:
          description: >-
            Combine the chunks into predictions per chromosome and for the genome. `false`:
            per-chunk scores only.
          type: boolean
          default: true

  predict:
    description: Other cohorts to score with the fitted and `trained` models, each under a name of your choice.
    type: object
    default: {}
    additionalProperties:
      type: object
      additionalProperties: false
      required: [genotypes]
      properties:
        genotypes:
          description: The cohort's genotypes, in any form that `genotypes` takes.
          role: genotypes
          anyOf: [*path, *paths]
        genotype_options:
          description: What the cohort's files do not say themselves.
          type: object
          additionalProperties: false
          default: {}
          properties: *reading_options
        phenotypes:
          description: The cohort's phenotype table. With it, the summary gains `external` rows.
          role: table
          type: [string, "null"]
          format: path
          default: null
        covariates:
          description: The cohort's covariate table, or a list of them.
          role: table
          anyOf: [*path, *paths, {type: "null"}]
          default: null
        remove:
          description: A file of the IDs of this cohort's samples that are not to be scored.
          role: table
          type: [string, "null"]
          format: path
          default: null
        match_by:
          description: >-
            How variants are found in the cohort. `auto`: by position when both cohorts have a map
            and their alleles are nucleotides, otherwise by ID.
          enum: [auto, position, id]
          default: auto
        absent:
          description: >-
            What a trained variant counts as where the cohort lacks it. `reference`: homozygous for
            the reference allele, as in a gVCF, or a VCF that lists only the sites where its samples
            differ from the reference.
          enum: [mean, reference]
          default: mean
        reference_genome:
          description: >-
            For `absent: reference`, the genome's FASTA file, uncompressed and with its .fai. It
            tells which allele is REF, where a score's effect allele may be either.
          role: genotypes
          type: [string, "null"]
          format: path
          default: null
        min_match:
          description: The cohort is refused when a smaller share of the trained variants matches.
          type: number
          minimum: 0
          maximum: 1
          default: 0.8

  trained:
    description: >-
      Models fitted elsewhere, each under a name of your choice. They score the cohorts under
      `predict`. A GWAS is first fitted on the linkage in `genotypes`.
    type: object
    default: {}
    additionalProperties:
      type: object
      additionalProperties: false
      required: [path]
      properties:
        path:
          description: >-
            A folder under a run's `models/`, a table under its `weights/`, a PGS Catalog scoring
            file, or the summary statistics of a GWAS.
          role: model
          type: string
          format: path
        trait:
          description: >-
            Of a saved model, the one trait to score; `null`: all. Of a table, the trait's name in
            the cohorts' phenotypes; `null`: its PGS ID, or the file's name.
          type: [string, "null"]
          default: null
        n:
          description: Of summary statistics, the GWAS's number of samples, where the file has none.
          type: [integer, "null"]
          minimum: 10
          default: null

  ancestry:
    description: >-
      A reference panel. Each cohort under `predict` is projected on it, and each score gains `z`
      and `percentile` among people of similar ancestry.
    type: object
    additionalProperties: false
    default: {}
    properties:
      reference:
        description: >-
          The panel's genotypes, in any form that `genotypes` takes. It is matched by each cohort's
          `match_by`.
        role: genotypes
        anyOf: [*path, *paths, {type: "null"}]
        default: null
      groups:
        description: >-
          A table of the panel's IDs and their groups. A sample without a group is left out of the
          panel.
        role: table
        type: [string, "null"]
        format: path
        default: null
      pcs:
        description: How many of the panel's principal components describe ancestry.
        type: integer
        minimum: 1
        maximum: 20
        default: 4

  breeding:
    description: >-
      A selection index, the best crosses, and optimal contributions, under `breeding/`. A change
      here refits nothing.
    type: object
    additionalProperties: false
    default: {}
    properties:
      index:
        description: >-
          `trait: weight`. A higher index is better, so a trait to be lowered needs a negative weight.
          The section needs this key.
        type: object
        additionalProperties: {type: number}
        default: {}
      per:
        description: >-
          What a weight is for. `sd`: one standard deviation of the candidates' breeding values.
          `unit`: one unit of the trait, as for a price.
        enum: [sd, unit]
        default: sd
      model:
        description: >-
          The entry of `models` or `trained` that gives the breeding values. `null`: each trait's best
          model that has any.
        type: [string, "null"]
        default: null
      candidates:
        description: >-
          A file of IDs, or a list of IIDs. `null`: all individuals, and those of all scored cohorts.
        role: table
        anyOf: [*path, {type: array, minItems: 1, items: {type: string}}, {type: "null"}]
        default: null
      crosses:
        description: How many crosses to list.
        type: integer
        minimum: 1
        maximum: 1000000
        default: 50
      max_coancestry:
        description: >-
          The highest mean coancestry of the contributing parents, which is about the inbreeding of the
          next generation. Ten unrelated parents give 0.05, and so do twenty unrelated inbred lines.
        type: number
        exclusiveMinimum: 0
        default: 0.05

  report:
    description: What `report.html` shows.
    type: object
    additionalProperties: false
    default: {}
    properties:
      title:
        description: "The study's name. `null`: that of its folder."
        type: [string, "null"]
        default: null
      show_ids:
        description: "`false`: the page names no sample, and lists no candidates."
        type: boolean
        default: true

  cluster:
    description: >-
      Read only under SLURM. Snakemake's own `default-resources`, `set-resources`,
      `slurm_partition` and `slurm_account` win over these keys.
    type: object
    additionalProperties: false
    default: {}
    properties:
      partition:
        description: "The partition to submit to. `null`: the site's default."
        type: [string, "null"]
        default: null
      account:
        description: The account to charge.
        type: [string, "null"]
        default: null
      qos:
        description: The quality of service to ask for.
        type: [string, "null"]
        default: null
      request_memory:
        description: "Whether jobs pass `--mem`. `auto`: unless the site refuses it."
        anyOf: &auto_or_boolean
          - {enum: [auto]}
          - {type: boolean}
        default: auto
      whole_node:
        description: >-
          Whether to fill each allocation with work. `auto`: where the site hands out whole nodes.
        anyOf: *auto_or_boolean
        default: auto
      max_memory_mb:
        description: The most memory that one job may use, in MB. Tiles shrink to fit.
        type: [integer, "null"]
        minimum: 1
        default: null
      prologue:
        description: Shell lines to run before each job, such as `module load python`.
        type: array
        items: {type: string}
        default: []
      scratch:
        description: A node-local folder. It may name a variable, such as `$SLURM_TMPDIR`.
        role: written
        type: [string, "null"]
        format: path
        default: null

  dask:
    description: Where dask runs the `linear` model and grid searches.
    type: object
    additionalProperties: false
    default: {}
    properties:
      scheduler:
        description: >-
          `threads` (within the job), `local` (worker processes on the job's machine), `slurm`
          (workers as SLURM jobs), or a running scheduler's address, such as `tcp://host:8786`.
          `local` and `slurm` connect by TLS, with keys made for the job.
        type: string
        default: threads
      max_workers:
        description: For `slurm`, the most workers of the whole run. It scales up from 1.
        type: integer
        minimum: 1
        default: 8
      worker_cores:
        description: "Cores per worker. `null`: estimated from the work."
        type: [integer, "null"]
        minimum: 1
        default: null
      worker_memory_mb:
        description: "Memory per worker, in MB. `null`: estimated from the work."
        type: [integer, "null"]
        minimum: 1
        default: null
      worker_minutes:
        description: "A worker's time limit, in minutes. `null`: estimated from the work."
        type: [integer, "null"]
        minimum: 1
        default: null
      worker_timeout:
        description: The seconds that a started worker may take to connect.
        type: integer
        minimum: 1
        default: 600
      interface:
        description: The network interface between workers and scheduler, such as `ib0`.
        type: [string, "null"]
        default: null
