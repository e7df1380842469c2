"""The CSS cascade, for the properties that decide whether text is visible or indented."""

import collections
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import tinycss2
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError
from tinycss2.ast import Node

from mgc_jax.errors import UserError

Declarations = dict[str, str]
_PROPERTIES = re.compile(
    r"display|(content-)?visibility|opacity|color|background(-color|-image)?|font(-size)?|position"
    r"|left|top|right|margin(-left|-top)?|padding-left|text-indent|(max-)?(height|width)|overflow"
    r"|clip(-path)?|transform|white-space|vertical-align|mso-(hide|list)|--.*"
)
_MAX_SELECTOR_TESTS = 50_000_000
_PHONE_OR_PRINT_QUERY = re.compile(r"print|speech|max-|prefers-|forced-|portrait|\bnot\b")


class _Declaration(NamedTuple):
    """Sorts in cascade order."""

    is_important: bool
    specificity: tuple[int, ...]
    rule_index: int
    name: str
    value: str


class _SelectorMatcher:
    """Indexes elements by class, since a search of the whole tree per rule is quadratic."""

    def __init__(self, tree: LexborHTMLParser, name: str) -> None:
        self._tree, self._name = tree, name
        self._test_count = 0
        self._elements_by_class: dict[str, list[LexborNode]] = collections.defaultdict(list)
        elements = tree.css("*")
        self._element_count = len(elements)
        for element in elements:
            for class_name in (element.attributes.get("class") or "").lower().split():
                self._elements_by_class[class_name].append(element)

    def find_elements(self, selector: Sequence[Node]) -> list[LexborNode]:
        source = tinycss2.serialize(selector).strip()
        class_names = [
            token.lower_value
            for previous, token in itertools.pairwise(selector)
            if previous == "." and token.type == "ident"
        ]
        if not all(class_name in self._elements_by_class for class_name in class_names):
            return []
        is_indexed = len(class_names) == 1 and source.lower() == f".{class_names[0]}"
        candidates = self._elements_by_class[class_names[0]] if is_indexed else None
        self._test_count += self._element_count if candidates is None else len(candidates)
        if self._test_count > _MAX_SELECTOR_TESTS:
            raise UserError(
                f"{self._name} has more than the limit of {_MAX_SELECTOR_TESTS:,} pairs of a CSS "
                "rule and an element. Save it as .docx or as text."
            )
        try:
            return self._tree.css(source) if candidates is None else candidates
        except SelectolaxError:  # a pseudo-element or invalid syntax matches no text
            return []


class Cascade:
    """The declarations of a page's `<style>` elements and `style` attributes, by element."""

    def __init__(self, tree: LexborHTMLParser, name: str) -> None:
        matcher = _SelectorMatcher(tree, name)
        self._declarations: dict[int, list[_Declaration]] = collections.defaultdict(list)
        self._variables: Declarations = {}
        rules = [
            rule
            for sheet in tree.css("style")
            if not _PHONE_OR_PRINT_QUERY.search(sheet.attributes.get("media") or "")
            for rule in _flatten_rules(tinycss2.parse_stylesheet(sheet.text(), True, True))
        ]
        for rule_index, rule in enumerate(rules):
            declarations = _parse_declarations(rule.content, rule_index)
            for selector in _split_selectors(rule.prelude) if declarations else ():
                specificity = _compute_specificity(selector)
                weighted = [each._replace(specificity=specificity) for each in declarations]
                for node in matcher.find_elements(selector):
                    self._declarations[node.mem_id] += weighted

    def get_declarations(self, node: LexborNode) -> Declarations:
        """Returns the winning values. Call it in document order, which defines the variables."""
        candidates = self._declarations.get(node.mem_id, [])
        if inline_style := node.attributes.get("style"):
            candidates = candidates + _parse_declarations(inline_style, 0)
        declarations: Declarations = {}
        for candidate in sorted(candidates, key=lambda each: each[:3]):
            target = self._variables if candidate.name.startswith("--") else declarations
            target[candidate.name] = candidate.value
        for name, value in declarations.items():
            if variable := re.fullmatch(r"var\((--[\w-]+).*\)", value):
                declarations[name] = self._variables.get(variable[1], value)
        return declarations


def _flatten_rules(rules: Iterable[Node]) -> Iterator[Node]:
    """Yields the rules that apply on a desktop screen."""
    for rule in rules:
        if rule.type == "qualified-rule":
            yield rule
        elif rule.type == "at-rule" and rule.lower_at_keyword in ("media", "supports", "layer"):
            queries = tinycss2.serialize(rule.prelude).lower().split(",")
            if rule.content and not all(map(_PHONE_OR_PRINT_QUERY.search, queries)):
                yield from _flatten_rules(tinycss2.parse_rule_list(rule.content, True, True))


def _split_selectors(prelude: Sequence[Node]) -> list[list[Node]]:
    selectors: list[list[Node]] = [[]]
    for token in prelude:
        if token == ",":
            selectors.append([])
        else:
            selectors[-1].append(token)
    return selectors


def _compute_specificity(selector: Sequence[Node]) -> tuple[int, ...]:
    id_count = sum(token.type == "hash" for token in selector)
    prefix_count = sum(token in (".", ":") for token in selector)
    attribute_count = sum(token.type == "[] block" for token in selector)
    name_count = sum(token.type in ("ident", "function") for token in selector)
    return 0, id_count, prefix_count + attribute_count, name_count - prefix_count


def _parse_declarations(content: str | Sequence[Node], rule_index: int) -> list[_Declaration]:
    """Returns the relevant declarations as longhands, with an inline style's specificity."""
    declarations = []
    for node in tinycss2.parse_blocks_contents(content, True, True):
        if node.type == "declaration" and _PROPERTIES.fullmatch(node.lower_name):
            name, value = node.lower_name, tinycss2.serialize(node.value).strip().lower()
            parts = value.split() or [""]
            if name == "margin":
                name, value = "margin-left", parts[{1: 0, 4: 3}.get(len(parts), 1)]
            elif name == "font":
                size = re.search(r"(?<!\S)([\d.]+[a-z%]+|0)(?=[\s/])", value)
                name, value = "font-size", size[1] if size else ""
            elif name == "background":
                name = "background-color"
            declarations.append(_Declaration(node.important, (1,), rule_index, name, value))
    return declarations
