from mgc_jax.discourse import senses
from mgc_jax.discourse.relations import find_relation_files, read_relations


def test_senses_of_one_pair_are_merged_and_its_text_is_detokenised(tmp_path):
    header = "doc\ts1_toks\ts2_toks\tunit1_txt\tunit2_txt\tunit1_sent\tunit2_sent\tlabel"
    row = "GUM_news_a\t1-4\t5-7\tI\tGo\tI do n't know .\tGo home !\t"
    labels = ["contingency.cause", "Temporal.Asynchronous.Precedence", "hypophora"]
    (tmp_path / "a.rels").write_text("\r\n".join([header, *(row + label for label in labels)]))
    expected = ("I don't know.", "Go home!", (2, 0), True, "news")
    assert read_relations(tmp_path / "a.rels", "pdtb3") == [expected]


def test_pdtb3_senses_map_to_pdtb2():
    codes, pdtb2_names = senses.build_code_table("pdtb3", "pdtb2"), senses.get_code_names("pdtb2")
    mapping = dict(zip(senses.INVENTORIES["pdtb3"], (pdtb2_names[x] for x in codes), strict=True))
    assert mapping["Expansion.Level-of-detail"] == "Expansion.Restatement"
    assert mapping["Contingency.Cause+Belief"] == "Contingency.Pragmatic cause"
    assert mapping["Comparison.Contrast"] == "Comparison.Contrast"


def test_gum_has_its_adjacent_test_pairs(corpora):
    relations = read_relations(find_relation_files("")["test"], "pdtb3")
    assert 560 <= sum(relation.adjacent for relation in relations) <= 590
