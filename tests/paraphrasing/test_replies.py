import pytest

from mgc_jax.paraphrasing.replies import Reply, screen_reply

SOURCE = "The train was late, so we walked."
REWRITE = "We went on foot.\n\nNo train came."


@pytest.mark.parametrize(
    "template",
    [
        "<think>A plan.</think>\n\n{}",
        "The user wants a rewrite.\n</think>\n\n{}",
        "[THINK]A plan.[/THINK]{}",
        "A plan.</think>Sure! Here's the rewritten text:\n\n{}",
        "{}\n\nLet me know if you'd like a different tone!",
        "{} Let me know if you need anything else.",
        "{}\n\n---\n\n*Would you like me to shorten it?*",
        "{}\n\nI hope this helps!\nFeel free to ask for changes.",
        "{}\n\nIf you’d like, I can make it more formal.",
    ],
)
def test_only_the_rewrite_remains(template):
    assert screen_reply(SOURCE, Reply(template.format(REWRITE))) == Reply(REWRITE)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("I can come at six. Let me know if that suits.", "Six is fine.\nLet me know if it works."),
        ("Models end with </think> now.", "A closing </think> is usual today."),
        (SOURCE, "We waited.\n\nLet me know if it comes, she said.\n\nIt never did."),
    ],
)
def test_similar_wording_that_belongs_to_the_text_remains(source, text):
    assert screen_reply(source, Reply(text)) == Reply(text)


@pytest.mark.parametrize("text", ["<think>An unfinished plan", "A plan.</think>"])
def test_reasoning_alone_is_an_empty_reply(text):
    assert screen_reply(SOURCE, Reply(text)) == Reply("", "empty")
