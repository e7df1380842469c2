"""Human prose in XML: the ACL Anthology, AMALGUM, CNXML textbooks, JATS articles and EPUB books."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from mgc_jax.data.detector.passages import (
    BREAK,
    collapse_whitespace,
    extract_passages,
    is_prose,
    make_passage_samples,
)
from mgc_jax.data.detector.samples import Sample, Snapshot

_EPUB_TYPE = "{http://www.idpf.org/2007/ops}type"
_WIKI_NOTE = re.compile(r"\[(\d+|[a-z]|note \d+|[a-z ]+ needed)\]")
_DANGLING_PREPOSITION = re.compile(r"\b([Ii]n|by|of|see|from|to) [.,;]")
_CNXML_INLINE_TAGS = {"para", "emphasis", "term", "footnote", "sup", "sub", "foreign", "span"}
_CNXML_BACK_MATTER = re.compile(
    "referen|quiz|answer|question|research|exercise|objective|reading|cited"
)


def read_acl_anthology(snapshot: Snapshot) -> Iterator[Sample]:
    for content in snapshot.files.values():
        for paper in _parse_xml(content).iterfind("volume/paper"):
            abstract = paper.find("abstract")
            if abstract is not None and abstract.find("tex-math") is None:
                text = collapse_whitespace(_get_text(abstract))
                if is_prose(text):
                    yield Sample(text, paper.findtext("url", ""))


def read_amalgum(snapshot: Snapshot) -> Iterator[Sample]:
    for path, content in snapshot.files.items():
        try:
            root = _parse_xml(content)
        except ElementTree.ParseError:
            continue  # some upstream files are not well-formed
        paragraphs = []
        for element in root.iter():
            if element.tag == "p":
                text = collapse_whitespace(_WIKI_NOTE.sub("", _get_text(element)))
                paragraphs.append(_repair_citation_gaps(text) if "/academic/" in path else text)
            elif element.tag in {"head", "list"}:
                paragraphs.append(BREAK)
        group = root.get("sourceURL") or root.get("id", "")
        yield from make_passage_samples(snapshot, path, paragraphs, group)


def read_cnxml(snapshot: Snapshot) -> Iterator[Sample]:
    book = snapshot.repository.name.partition("/osbooks-")[2]
    for path, content in snapshot.files.items():
        root = _parse_xml(content)
        body = root.find("content")
        if body is not None and "Preface" not in root.findtext("title", ""):
            group = f"{book}/{PurePosixPath(path).parent.name}"
            yield from make_passage_samples(snapshot, path, _iter_cnxml_paragraphs(body), group)


def read_jats(snapshot: Snapshot) -> Iterator[Sample]:
    """Reads a passage of each abstract, and passages of the body, of openly licensed articles."""
    for path, content in snapshot.files.items():
        root = _parse_xml(content)
        permissions = "".join(map(_get_text, root.iter("permissions")))
        if not re.search("Creative Commons|public domain", permissions):
            continue
        for abstract in root.iter("abstract"):
            for passage in extract_passages(_iter_jats_paragraphs(abstract), path)[:1]:
                yield Sample(passage, path)
        for body in root.iterfind("body"):
            yield from make_passage_samples(snapshot, path, _iter_jats_paragraphs(body))


def read_epub_prose(snapshot: Snapshot) -> Iterator[Sample]:
    book = PurePosixPath(snapshot.repository.name).name
    for path, content in snapshot.files.items():
        root = _parse_xml(content)
        for link in root.iter("a"):
            if link.get(_EPUB_TYPE) == "noteref":
                _remove_content(link)
        quoted = {*root.iterfind(".//blockquote//p"), *root.iterfind(".//header//p")}
        paragraphs = [BREAK if p in quoted else _get_text(p) for p in root.iter("p")]
        yield from make_passage_samples(snapshot, path, paragraphs, book)


def read_epub_poems(snapshot: Snapshot) -> Iterator[Sample]:
    """Reads whole poems, grouped by their author."""
    author = PurePosixPath(snapshot.repository.name).name.partition("_")[0]
    for content in snapshot.files.values():
        for element in _parse_xml(content).iter():
            if "z3998:poem" in element.get(_EPUB_TYPE, ""):
                stanzas = map(_get_stanza_text, element.iterfind("p"))
                yield Sample("\n\n".join(filter(None, stanzas)), author)


def _parse_xml(content: bytes) -> Element:
    """Returns the root element, with the namespaces removed from all tags."""
    root = ElementTree.fromstring(content)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def _get_text(element: Element) -> str:
    return "".join(element.itertext())


def _remove_content(element: Element) -> None:
    tail = element.tail  # `clear` also removes the text that follows the element
    element.clear()
    element.tail = tail


def _repair_citation_gaps(paragraph: str) -> str:
    """Upstream's removal of citations leaves a space before punctuation, or a broken sentence."""
    if _DANGLING_PREPOSITION.search(paragraph):
        return BREAK
    return re.sub(r" ([.,;])(?= |$)", r"\1", paragraph)


def _iter_cnxml_paragraphs(parent: Element) -> Iterator[str]:
    for child in parent:
        if child.tag == "para":
            for footnote in child.iter("footnote"):
                _remove_content(footnote)
            yield _get_text(child) if all(map(_is_cnxml_text, child.iter())) else BREAK
        elif child.tag == "section" and not _CNXML_BACK_MATTER.search(child.get("class", "")):
            yield BREAK
            yield from _iter_cnxml_paragraphs(child)
        elif child.tag not in {"figure", "note"}:  # these float beside continuous text
            yield BREAK


def _is_cnxml_text(element: Element) -> bool:
    """An empty link gets its text, such as "Figure 2", only when the book is rendered."""
    return element.tag in _CNXML_INLINE_TAGS or (element.tag == "link" and bool(element.text))


def _iter_jats_paragraphs(section: Element) -> Iterator[str]:
    for parent in section.iter():
        if parent.tag in {"abstract", "body", "sec"}:
            for paragraph in parent.iterfind("p"):
                tags = " ".join(element.tag for element in paragraph.iter())
                yield BREAK if re.search("formula|list|fig|table", tags) else _get_text(paragraph)


def _get_stanza_text(stanza: Element) -> str:
    return "\n".join(collapse_whitespace(_get_text(line)) for line in stanza.iterfind("span"))
