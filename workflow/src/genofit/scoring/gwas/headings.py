"""Finds the header of a file of summary statistics, and tells what each of its columns holds."""

import re
from dataclasses import dataclass

from genofit.tables.rows import Head

# The headings under which each field may be, as `_plain` spells them. The first that a file has
# counts. They cover GWAS-SSF, PLINK, REGENIE, SAIGE, BOLT-LMM, fastGWA, GEMMA, METAL and FinnGen.
HEADINGS_OF_FIELD = {
    "rsid": "rsid rs_id hm_rsid rsids rs_number rs",
    "id": "snp id variant_id snpid snp_id markername markerid marker variant predictor",
    "chrom": "chromosome chr chrom chr_name",
    # REGENIE's GENPOS is in base pairs. BOLT-LMM's is not, but it has BP too.
    "pos": "base_pair_location pos bp position chr_position ps genpos",
    "effect": (
        "effect_allele effectallele eff_allele ea tested_allele coded_allele risk_allele a1 "
        "allele1 alt"
    ),
    "other": (
        "other_allele otherallele non_effect_allele noneffect_allele non_coded_allele "
        "noncoded_allele nea oa a2 a0 allele0 allele2 omitted"
    ),
    "ref": "ref reference_allele",
    "alt": "alt",
    "beta": "beta b effect effect_size log_odds logor log_or estimate",
    "ratio": "odds_ratio or hazard_ratio hr",
    "se": "standard_error se stderr std_err sebeta se_beta log_or_se stderrlogor",
    "z": "z zscore z_score z_stat t_stat t_or_z_stat",
    "p": "p_value p pval pvalue p_val p_bolt_lmm p_bolt_lmm_inf p_wald",
    "minus_log_p": "neg_log_10_p_value neg_log10_p log10p log10_p mlogp",
    "effective_n": "n_eff neff n_effective effective_n",
    "cases": "n_cases n_case ncases ncase nca n_cas num_cases",
    "controls": "n_controls n_control ncontrols ncontrol n_ctrl nco n_con num_controls",
    "n": "n obs_ct nmiss n_total total_n totalsamplesize sample_size samplesize n_samples weight",
    "frequency": "effect_allele_frequency eaf a1_freq a1freq af1 freq1 freq_a1 af_alt frq freq af",
    "test": "test",
}
# SAIGE's effects are those of its second allele. This heading tells its files from METAL's.
SAIGE_FREQUENCY = "af_allele2"
SAIGE_HEADINGS = {"effect": "allele2", "other": "allele1", "frequency": SAIGE_FREQUENCY}
# Beside effect_allele, any of these makes a table one of weights, whatever else it has.
WEIGHT_HEADINGS = {"effect_weight", "weight", "dosage_0_weight"}


@dataclass(frozen=True)
class GwasHeader:
    """The header of a file of summary statistics."""

    separator: str
    line: int
    headings: list[str]  # as the file spells them
    column_of_field: dict[str, int]  # for those fields of HEADINGS_OF_FIELD that the file has

    def has(self, *fields: str) -> bool:
        """Return whether the file has a column for any of these fields."""
        return any(field in self.column_of_field for field in fields)

    def heading(self, field: str) -> str:
        """Return the heading of a field's column, as the file spells it."""
        return self.headings[self.column_of_field[field]]


def find_gwas_header(heads: list[Head]) -> GwasHeader | None:
    """Return the first row that heads an effect allele and its effect; None if there is none.

    A table of weights gives None too.
    """
    for head in heads:
        for line, cells in head.rows:
            plain_headings = [_plain(cell) for cell in cells]
            if "effect_allele" in plain_headings and WEIGHT_HEADINGS.intersection(plain_headings):
                return None
            headings = [cell.strip() for cell in cells]
            header = GwasHeader(head.separator, line, headings, _columns(plain_headings))
            if header.has("effect") and header.has("beta", "ratio", "z"):
                return header
    return None


def _plain(heading: str) -> str:
    """Return a heading in lower case, with one underscore for any marks between its words."""
    return "_".join(re.findall(r"[^\W_]+", heading.lower()))


def _columns(plain_headings: list[str]) -> dict[str, int]:
    """Return the index of the column of each field that has one."""
    headings_of_field = HEADINGS_OF_FIELD
    if SAIGE_FREQUENCY in plain_headings:
        headings_of_field = HEADINGS_OF_FIELD | SAIGE_HEADINGS
    column_of_field = {}
    for field, headings in headings_of_field.items():
        present = [heading for heading in headings.split() if heading in plain_headings]
        if present:
            column_of_field[field] = plain_headings.index(present[0])
    return column_of_field
