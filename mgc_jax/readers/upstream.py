"""Maps rows of the published M4, PlagBench and SemEval-2024 files to this project's columns."""

from mgc_jax.readers.rows import Row, get_cell

TEXT_COLUMNS = ("human_text", "source_doc")
OTHER_COLUMNS = ("machine_text", "susp_doc", "plagiarism_type", "generation", "model", "source")


def convert_upstream_row(row: Row) -> Row | None:
    """Returns any other row unchanged, and None for a PlagBench row that is not a paraphrase."""
    if {"human_text", "machine_text"} <= row.keys():  # M4's source_id is not unique, so is no id
        pair = {"human": row["human_text"], "machine": row["machine_text"], "true_rewrite": False}
        return row | pair | {"generator": row.get("model"), "domain": row.get("source")}
    if {"source_doc", "susp_doc", "plagiarism_type"} <= row.keys():
        if (get_cell(row, "plagiarism_type"), get_cell(row, "label")) != ("paraphrase", "yes"):
            return None
        pair = {"human": row["source_doc"], "machine": row["susp_doc"]}
        return row | pair | {"generator": row.get("generation"), "domain": row.get("genre")}
    if row.keys() == {"text", "label", "model", "source", "id"}:
        return row | {"generator": row["model"], "domain": row["source"]}
    return row
