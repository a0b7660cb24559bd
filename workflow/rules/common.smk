from genofit.steps.planning.names import identifier

ENVIRONMENT = "../envs/shell.yaml"

# `stem` names a model or a cohort, and `key` is its fingerprint.
FIT_FOLDER = f"{PLAN.selection_folder}/fits/{{stem}}/{{key}}"
SCORE_FOLDER = f"{PLAN.selection_folder}/scores/{{stem}}/{{key}}"

STORE_READY = PLAN.marker(PLAN.store_folder, "finalise_store")
# Readers wait for the store, but converting the same bed again makes none of them out of date.
STORE = ancient(STORE_READY)
SELECTED = PLAN.marker(PLAN.selection_folder, "select_subset")
MODEL_TABLES = [path for model in PLAN.models.values() for path in PLAN.model_tables(model)]
SCORE_TABLES = [
    path
    for target in PLAN.targets.values()
    for path in [PLAN.match_table(target), *PLAN.score_tables(target)]
]


wildcard_constraints:
    stem="[^/]+",
    key="[0-9a-f]+",
    batch=r"\d+of\d+",
    link=r"\d+of\d+",
