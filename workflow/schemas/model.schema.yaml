# model.json of a saved model, format 1 or 2. docs/outputs.md describes the folder.
$schema: https://json-schema.org/draft/2020-12/schema
type: object
required: [format_version, build, traits, covariates, covariate_means, n_components, files]
properties:
  format_version: {enum: [1, 2]}
  build: &text_or_null {type: [string, "null"]}
  ploidy: {type: integer, minimum: 2, maximum: 16, default: 2}
  traits:
    description: In the order of the files under weights/.
    type: array
    minItems: 1
    items:
      type: object
      additionalProperties: false
      required: [name, binary, coefficients, covariates_alone]
      properties:
        name: {type: string, minLength: 1}
        binary: {type: boolean}
        case: *text_or_null
        control: *text_or_null
        missing: &codes {type: [array, "null"], items: {type: string}}
        coefficients: &numbers {type: array, items: {type: number}}
        covariates_alone: *numbers
        accuracy: {type: array, items: {type: object}}
        usual: *numbers
        column: *text_or_null
        random: &effects
          type: object
          additionalProperties: {type: object, additionalProperties: {type: number}}
        random_alone: *effects
        interactions:
          description: From format 2. docs/outputs.md gives their equation.
          type: array
          items:
            type: object
            additionalProperties: false
            required: [variants, coefficients, low, high, effect]
            properties:
              variants:
                description: Two rows of variants.tsv, counted from 0.
                type: array
                minItems: 2
                maxItems: 2
                items: {type: integer, minimum: 0}
              coefficients: {type: array, minItems: 9, maxItems: 9, items: {type: number}}
              low: {type: number}
              high: {type: number}
              effect: {type: number}
  covariates:
    description: A column for each level; without levels, one column of (value - mean) / sd.
    type: array
    items:
      type: object
      additionalProperties: false
      required: [name, n_samples, n_missing]
      properties:
        name: {type: string}
        n_samples: {type: integer}
        n_missing: {type: integer}
        levels: {type: [array, "null"], minItems: 1, uniqueItems: true, items: *text_or_null}
        mean: {type: number}
        sd: {type: number, exclusiveMinimum: 0}
        low: {type: number}
        high: {type: number}
        missing: *codes
        by_row: {type: boolean}
  covariate_means: *numbers
  n_components: {type: integer, minimum: 0}
  random: {type: array, items: {type: string}}
  records:
    type: object
    additionalProperties: false
    properties: {repeated: {type: boolean}, split_by: *text_or_null}
  weights_column: *text_or_null
  has_kernel: {type: boolean}
  single_step:
    description: From format 2. The sizes of a pedigree in individuals.npz.
    type: object
    additionalProperties: false
    required: [n_saved, n_in_pedigree]
    properties:
      n_saved: {type: integer, minimum: 1}
      n_in_pedigree: {type: integer, minimum: 1}
  hybrids:
    description: From format 2. The parents in individuals.npz, for a model of their hybrids.
    type: object
    additionalProperties: false
    required: [columns, is_one_pool, n_parents]
    properties:
      columns: {type: array, minItems: 2, maxItems: 2, items: {type: string, minLength: 1}}
      is_one_pool: {type: boolean}
      n_parents: {type: integer, minimum: 1}
  is_additive: {type: boolean}
  lower_is_better: {type: array, items: {type: string}}
  files:
    description: The SHA-256 of each table and array.
    type: object
    additionalProperties: {type: string}
