"""Model-written parts of a submission, and layouts that combine them."""

import textwrap

from mgc_jax.text.blocks import Block
from mgc_jax.text.normalise import normalise
from mgc_jax.text.prose import select_prose

PARAGRAPHS = [
    "Our town library closes at five, which is exactly when most of us get off the bus. I have "
    "stood outside it twice this term with a book to return and an essay to finish. The council "
    "says that nobody would come in the evening, but it has never tried.",
    "In 2019 the next town kept its library open until nine. Visits rose by 40 percent, and most "
    'of the new readers were under twenty. One of them called it "the only warm place that is '
    'free" in the local paper. Okafor (2021) found much the same in three other towns, and she '
    "puts it this way:",
    "Money is the usual objection, and it isn't a silly one. Staff have to be paid, and the "
    "building has to be heated. Even so, opening at noon instead of nine would cost nothing, "
    "because the mornings are the quietest part of the day.",
    "So I would ask the council for one winter of late evenings. If the rooms stay empty, I will "
    "admit that I was wrong. I doubt that they will.",
]
ESSAY = "\n\n".join(PARAGRAPHS)
PLAIN_ESSAY = ESSAY.replace(", and she puts it this way:", ".")
QUOTATION = (
    "Libraries serve as vital hubs of community life, offering not only access to knowledge but "
    "also a welcoming space in which people of every background can gather. By extending their "
    "hours, municipalities can foster inclusion, support lifelong learning, and strengthen the "
    "social fabric that binds their residents together."
)
PROMPT = (
    "Many towns are cutting the hours of their public libraries in order to save money. Some "
    "residents believe that the internet has made these buildings unnecessary, while others see "
    "them as essential. Should local councils spend more to keep libraries open in the evening? "
    "Take a clear position and support it with reasons and examples from your reading or from "
    "your own experience."
)
COVERS = {
    "apa": [
        "Open After Five: The Case for Evening Libraries",
        "Maya R. Lindqvist",
        "Department of English, Northfield College",
        "ENG 101: Composition and Rhetoric",
        "Dr. Samuel Adeyemi",
        "March 3, 2025",
    ],
    "mla": ["Maya Lindqvist", "Professor Adeyemi", "English 101", "3 March 2025", "Open late"],
    "form": [
        "Name: Maya Lindqvist",
        "Student ID: 20481177",
        "Word count: 190",
        "Submitted in partial fulfilment of the requirements for the diploma in English.",
        "I declare that this essay is my own work and that all sources are acknowledged.",
        "Should the library stay open late?",
    ],
}
REFERENCES = {
    "apa": [
        "Okafor, N. (2021). Who comes in when the lights stay on? Evidence from the evening "
        "opening of three public libraries. Journal of Civic Studies, 14(2), 101–119. "
        "https://doi.org/10.1000/jcs.2021.014",
        "van der Berg, P. J., Müller, K., & O'Neill, T. (2018). The reading room and the town "
        "(2nd ed.). Harbour Press.",
        "National Library Trust. (n.d.). Why it matters that we are open. Retrieved May 2, 2024, "
        "from https://example.org/open",
    ],
    "mla": [
        "Okafor, Ngozi. “Who Comes In When the Lights Stay On?” Journal of Civic Studies, vol. 14, "
        "no. 2, 2021, pp. 101-19.",
        "---. The Late Shift. Harbour Press, 2016.",
        "Berg, Pieter, and Karin Müller. The Reading Room and the Town. Harbour Press, 2018.",
        "“Why Opening Hours Matter.” National Library Trust, 4 Apr. 2020, example.org/open. "
        "Accessed 2 May 2024.",
    ],
    "ieee": [
        "[1] N. Okafor, “Who comes in when the lights stay on in the public libraries of small "
        "towns,” J. Civic Stud., vol. 14, no. 2, pp. 101–119, Mar. 2021.",
        "[2] P. J. Berg and K. Müller, The Reading Room and the Town. Leeds, U.K.: Harbour, 2018.",
        "[3] “Why opening hours matter,” National Library Trust. [Online]. Available: "
        "https://example.org/open",
    ],
    "chicago": [
        "Berg, Pieter J., and Karin Müller. 2018. The Reading Room and the Town. Leeds: Harbour.",
        'Okafor, Ngozi. "Who Comes In When the Lights Stay On?" Journal of Civic Studies 14, no. 2 '
        "(2021): 101–19.",
    ],
    "harvard": [
        "Berg, P.J. and Müller, K. (2018) The reading room and the town. 2nd edn. Leeds: Harbour.",
        "National Library Trust (2020) Why opening hours matter. Available at: "
        "https://example.org/open (Accessed: 2 May 2024).",
        "Okafor, N., 2021. Who comes in when the lights stay on? Civic Studies, 14(2), pp.101-119.",
    ],
    "vancouver": [
        "1. Okafor N, Berg PJ, Müller K, et al. Who comes in when the lights stay on in the public "
        "libraries of small towns. J Civic Stud. 2021 Mar;14(2):101-19.",
        "2. Berg PJ. The reading room and the town. 2nd ed. Leeds: Harbour; 2018.",
    ],
}
NOTES = [
    "The bus was rerouted last year, and it now arrives ten minutes later than it did before.",
    "Ngozi Okafor, The Late Shift (Leeds: Harbour Press, 2016), 44.",
]


def select_normalised(text, *args, **kwargs):
    return normalise(select_prose(text, *args, **kwargs).text)


def get_word_counts(prose):
    return {exclusion.kind: exclusion.word_count for exclusion in prose.excluded}


def build_blocks(parts):
    """Returns the text and blocks that a reader gives for (kind, text) `parts`."""
    blocks, start = [], 0
    for kind, text in parts:
        blocks.append(Block(start, start + len(text), kind))
        start += len(text) + 2
    return "\n\n".join(text for _, text in parts), blocks


def build_submission(cover, style, heading="References"):
    """Returns the (kind, text) parts of `ESSAY` with everything that selection excludes."""
    return [
        *[("paragraph", line) for line in COVERS[cover][:-1]],
        ("heading", COVERS[cover][-1]),
        ("paragraph", PROMPT),
        ("heading", "Introduction"),
        ("paragraph", PARAGRAPHS[0] + "1"),
        ("paragraph", PARAGRAPHS[1]),
        ("quotation", QUOTATION),
        ("heading", "2. What it would cost"),
        ("paragraph", PARAGRAPHS[2].replace("heated.", "heated.2")),
        ("paragraph", PARAGRAPHS[3]),
        *[("footnote", f"{number} {note}") for number, note in enumerate(NOTES, 1)],
        *([("heading", heading)] if heading else []),
        *[("paragraph", entry) for entry in REFERENCES[style]],
    ]


def render_plain_text(parts, separator="\n\n", width=100_000, indent="    "):
    paragraphs = []
    for kind, text in parts:
        prefix = indent if kind == "quotation" else ""
        lines = textwrap.wrap(
            text,
            width,
            initial_indent=prefix,
            subsequent_indent=prefix,
            break_long_words=False,
            break_on_hyphens=False,
        )
        paragraphs.append("\n".join(lines))
    return separator.join(paragraphs)
