import numpy as np

from mgc_jax.batching.counterparts import find_counterparts
from mgc_jax.data.metadata import DocumentMetadata
from mgc_jax.text.records import HUMAN, MACHINE, Document

TOPICS = {"baking": "flour yeast oven dough", "sailing": "mast keel harbour wind"}


def find_counterpart_ids(documents, indices=None):
    indices = np.arange(len(documents)) if indices is None else np.array(indices)
    metadata = DocumentMetadata.from_documents(documents)
    counterparts = find_counterparts([x.text for x in documents], metadata, indices)
    return {
        documents[i].id: {documents[j].id for j in others} for i, others in counterparts.items()
    }


def make_documents(topic, label, genre, count):
    names = [f"{genre} {topic} {label} {index}" for index in range(count)]
    return [Document(name, TOPICS[topic], label, genre=genre) for name in names]


def test_paired_text_gets_the_other_class_of_its_pair_even_if_another_is_closer():
    documents = [
        Document("human", TOPICS["baking"], HUMAN, pair_id="a"),
        Document("first", TOPICS["sailing"], MACHINE, pair_id="a"),
        Document("second", "Unrelated.", MACHINE, pair_id="a"),
        Document("closer", TOPICS["baking"] + " salt", MACHINE),
    ]
    assert find_counterpart_ids(documents) == {
        "human": {"first", "second"},
        "first": {"human"},
        "second": {"human"},
        "closer": {"human"},
    }


def test_unpaired_text_gets_the_other_class_on_its_topic_within_its_genre():
    documents = [
        document
        for genre in ("essay", "news")
        for topic in TOPICS
        for label in (HUMAN, MACHINE)
        for document in make_documents(topic, label, genre, 70)
    ]
    counterparts = find_counterpart_ids(documents)
    assert len(counterparts) == len(documents)
    for name, others in counterparts.items():
        genre, topic, label, _ = name.split()
        assert {other.rpartition(" ")[0] for other in others} == {
            f"{genre} {topic} {1 - int(label)}"
        }


def test_genre_with_one_class_falls_back_to_other_genres_with_a_warning(caplog):
    documents = [
        *make_documents("baking", MACHINE, "poem", 1),
        *make_documents("baking", HUMAN, "essay", 1),
        *make_documents("baking", MACHINE, "essay", 1),
    ]
    assert find_counterpart_ids(documents)["poem baking 1 0"] == {"essay baking 0 0"}
    assert "'poem' has only one class" in caplog.text
    assert "essay" not in caplog.text


def test_text_outside_the_indices_is_never_a_counterpart():
    documents = [
        Document("excluded", TOPICS["baking"], MACHINE, pair_id="a"),
        Document("human", TOPICS["baking"] + " salt", HUMAN, pair_id="a"),
        Document("machine", TOPICS["sailing"], MACHINE),
    ]
    assert find_counterpart_ids(documents, [1, 2]) == {"human": {"machine"}, "machine": {"human"}}
