import json


def test_each_paired_row_has_its_own_pair_id(read_content):
    content = "id,group,human,machine\n1,ann,H1,M1\n1,ann,H2,M2\n"
    documents = read_content("a.csv", content) + read_content("b.csv", content)
    pair_ids = [document.pair_id for document in documents]
    assert pair_ids[0::2] == pair_ids[1::2]
    assert len(set(pair_ids)) == 4
    assert {document.group for document in documents} == {"ann"}
    assert [document.id for document in documents[:2]] == ["1-human", "1-machine"]


def test_labelled_rows_take_a_pair_id_and_stay_in_one_group(read_content):
    documents = read_content("a.csv", "text,label,pair_id,group\nH,0,p,\nM,1,p,\nX,0,,\nY,0,q,g\n")
    expected = [("p", "p"), ("p", "p"), (None, None), ("q", "g")]
    assert [(document.pair_id, document.group) for document in documents] == expected


def test_optional_columns(read_content):
    content = "human,machine,genre,task,population,generator\nH,M,essay,rewrite,pupils,g\n"
    actual = [(x.genre, x.task, x.population, x.generator) for x in read_content("a.csv", content)]
    assert actual == [("essay", "", "pupils", ""), ("essay", "rewrite", "pupils", "g")]


def test_text_past_the_word_limit_is_an_error(read_content):
    (document,) = read_content("a.jsonl", json.dumps({"text": "a " * 500_001}))
    assert "limit of 500,000 words" in document.error


def test_upstream_files(read_content):
    m4 = {"prompt": "p", "human_text": "H", "machine_text": "M", "model": "g", "source": "d"}
    semeval = {"text": "M", "label": 1, "model": "g", "source": "d", "id": 0}
    plagbench = (
        "source_doc,susp_doc,generation,genre,plagiarism_type,label\n"
        "H,M,g,d,paraphrase,yes\nH,S,g,d,summary,yes\nH,N,g,d,paraphrase,no\n"
    )
    documents = read_content("a.jsonl", f"{json.dumps(m4)}\n{json.dumps(semeval)}")
    documents += read_content("a.csv", plagbench)
    human, machine = ("H", 0, "", "d"), ("M", 1, "g", "d")
    actual = [(x.text, x.label, x.generator, x.domain) for x in documents]
    assert actual == [human, machine, machine, human, machine]
    assert [document.true_rewrite for document in documents] == [False, False, True, True, True]
