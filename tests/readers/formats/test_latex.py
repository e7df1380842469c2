import pytest

from mgc_jax.readers.formats import extract_document
from tests.readers.formats.reading import read_blocks


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            r"50\% of \textbf{na\"ive} A\&B---$x$\label{a}\cite{b}",
            [("paragraph", "50% of naïve A&B—x")],
        ),
        ("A % two words\nb", [("paragraph", "A"), ("hidden", "two words"), ("paragraph", "b")]),
        ("A. % x\n\nB.", [("paragraph", "A."), ("paragraph", "B.")]),
        (r"\iffalse A \fi b", [("hidden", "A"), ("paragraph", "b")]),
        (r"{\color[gray]{1} A} b", [("hidden", "A"), ("paragraph", "b")]),
        (r"\begin{comment}A {\end{comment}b", [("hidden", "A {"), ("paragraph", "b")]),
        (r"\newcommand{\todo}[1]{}\todo{A}b", [("hidden", "A"), ("paragraph", "b")]),
        (r"\newcommand{\name}{Tea}\def\loop{\loop}\name{} time\loop", [("paragraph", "Tea time")]),
        (r"See \url{a.example/%20} now", [("paragraph", "See a.example/%20 now")]),
        (r"Type \verb|a%b| here", [("paragraph", "Type a%b here")]),
        (r"\newcommand{\x}[1]{#1}" + r"\x{" * 12 + "A" + "}" * 12, [("paragraph", "A")]),
        (
            r"\newenvironment{q}{\begin{quote}\em}{\end{quote}}\begin{document}A\end{document}",
            [("paragraph", "A")],
        ),
        (r"\unknown{Kept} text", [("paragraph", "Kept text")]),
        (r"\begin{lstlisting}x = $1\end{lstlisting}A", [("code", "x = $1"), ("paragraph", "A")]),
        (r"\begin{itemize}\item A\item B\end{itemize}", [("paragraph", "A"), ("paragraph", "B")]),
        (
            r"A \cite{k}\begin{thebibliography}{9}\bibitem{k} Entry\end{thebibliography}",
            [("paragraph", "A [1]"), ("references", "[1] Entry")],
        ),
        (
            r"\title{T}\setup{x}\begin{document}\maketitle A\end{document} B",
            [("front_matter", "T"), ("paragraph", "A"), ("hidden", "B")],
        ),
    ],
)
def test_macros_decide_the_blocks(source, expected):
    assert read_blocks(source, ".tex") == expected


def test_an_included_file_is_reported():
    (warning,) = extract_document(rb"A \input{chapter1}", ".tex", "essay").warnings
    assert "chapter1" in warning
