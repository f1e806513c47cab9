"""Real data sets at default options. Give their folder as --config.data."""

from ml_collections import ConfigDict

from jaxmotif.studies.applications import Config


def get_config() -> ConfigDict:
    return ConfigDict(
        Config.defaults()
        | {
            "datasets": (
                *("dna-ctcf", "dna-rad21", "dna-jund", "dna-zzz3", "dna-foxa1-large", "rna-pum2"),
                *("prot-scop-2.1", "prot-scop-2.19", "prot-scop-3.25", "splice", "text-sst2"),
                *("reg-pbm-cebpb", "reg-crispr", "reg-peptide-rt", "virus-hbv", "code-arch"),
            ),
            "options": {"reg-crispr": {"label_column": "score_drug_gene_rank"}},
        }
    )
