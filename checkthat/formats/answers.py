"""Extract spans and labels from the text of a language model's answer."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import batched, product
from typing import Any

from checkthat.core.text import fold_label

type AnswerItem = dict[str, Any] | str
type LabelTest = Callable[[str], object]

_MAX_DEPTH = 20
_INCOMPLETE = object()  # the key that marks an object without a closing brace

_REASONING_START = re.compile(r"\s*(<(think|thinking|reasoning)>|\[THINK\])", re.I)
_REASONING_END = re.compile(r"</(think|thinking|reasoning)>|\[/THINK\]", re.I)
_JSON_START = re.compile(r"\s*(```|[\[{])")
_OPENING_BRACKET = re.compile(r"[\[{]")
# A string ends at a quotation mark before a delimiter, so it may contain unescaped ones.
_TOKEN = re.compile(
    r"""[\s,:]*+(?:(?P<open>[\[{])|(?P<close>[\]}])
    |(?P<mark>["'])(?P<string>(?:\\.|[^\\])*?)(?P=mark)(?=\s*(?:[,:\]}]|\Z))
    |(?P<literal>-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?
        |[Tt]rue|[Ff]alse|null|None)(?=\s*[,\]}]))""",
    re.VERBOSE | re.DOTALL,
)
_KEY = re.compile(
    r"(?P<label>(\w+_)?(label|technique|genre|frame|class|tag|type)(s|es|_name)?|categor(y|ies))"
    r"|(?P<text>(\w+_)?(text|quote|phrase|fragment|excerpt|evidence)s?|(text_)?span)"
    r"|(?P<start>(start|begin)(_\w+)?)|(?P<end>end(_\w+)?)"
    r"|(?P<wrapper>spans|annotations|extractions|entities|results?|answer|output)"
)


def parse_answer(text: str, is_label: LabelTest = lambda name: False) -> list[AnswerItem] | None:
    """Return the items of an answer: `[]` if it lists none, `None` if it contains no answer.

    An item is a string from a JSON array, or a dict with some of the keys `label`, `text`, `start`
    and `end`. Reasoning blocks, prose, fences and wrapping keys are skipped, and a truncated answer
    yields its complete items. `is_label` recognises label names: with it, `{"Doubt": ["a quote"]}`
    and a list of names without JSON are answers too.
    """
    text = _strip_reasoning(text)
    items = _concatenate(_extract_items(value, is_label) for value in _iter_containers(text))
    if items is not None:
        return items
    for parts in (text.split("\n"), re.split(r"[,;\n]", text)):
        names: list[AnswerItem] = [name for part in parts if (name := part.strip(" \r\"'`*.-[]"))]
        if names and all(is_label(str(name)) for name in names):
            return names
    return None


def _strip_reasoning(text: str) -> str:
    """Remove a leading reasoning block. A chat template may have emitted its opening tag."""
    has_opening_tag = _REASONING_START.match(text)
    if not has_opening_tag and _JSON_START.match(text):
        return text
    if closing_tag := _REASONING_END.search(text):
        return text[closing_tag.end() :]
    return "" if has_opening_tag else text


def _iter_containers(text: str) -> Iterator[Any]:
    """Yield the outermost JSON arrays and objects in `text`, as far as each can be parsed."""
    offset = 0
    while bracket := _OPENING_BRACKET.search(text, offset):
        container, offset = _parse_container(text, bracket.start(), 0)
        yield container


def _parse_container(text: str, start: int, depth: int) -> tuple[Any, int]:
    """Parse the array or object at `start` up to its first syntax error; return it and the end."""
    values: list[Any] = []
    offset, is_closed = start + 1, False
    while not is_closed and depth < _MAX_DEPTH and (token := _TOKEN.match(text, offset)):
        offset = token.end()
        if token["open"]:
            container, offset = _parse_container(text, offset - 1, depth + 1)
            values.append(container)
        elif token["mark"]:
            values.append(_unescape(token["string"]))
        elif literal := token["literal"]:
            values.append(json.loads(literal.lower().replace("none", "null")))
        else:
            is_closed = True
    if text[start] == "[":
        return (values if is_closed else [*values, _INCOMPLETE]), offset
    pairs = {str(pair[0]): pair[1] for pair in batched(values, 2, strict=False) if len(pair) == 2}
    return (pairs if is_closed else {**pairs, _INCOMPLETE: _INCOMPLETE}), offset


def _unescape(string: str) -> str:
    """Decode the JSON escapes in `string`, and keep the character after any other backslash."""

    def decode(match: re.Match[str]) -> str:
        return match["other"] or str(json.loads(f'"{match[0]}"'))

    return re.sub(r"(?:\\u[0-9a-fA-F]{4}|\\[bfnrt])+|\\(?P<other>.)", decode, string, flags=re.S)


def _concatenate(results: Iterable[list[AnswerItem] | None]) -> list[AnswerItem] | None:
    """Join the lists among `results`; return `None` if there is no list."""
    lists = [result for result in results if result is not None]
    return [item for items in lists for item in items] if lists else None


def _extract_items(
    value: Any, is_label: LabelTest, is_element: bool = False
) -> list[AnswerItem] | None:
    """Return the items in a parsed value, or `None`. `is_element` is true inside an array."""
    if value in ([], {}):
        return []
    if isinstance(value, list):
        return _concatenate(_extract_items(element, is_label, True) for element in value)
    if isinstance(value, dict):
        return _extract_object_items(value, is_label, is_element)
    if isinstance(value, str) and (is_element or is_label(value)):
        return [value]
    return None


def _extract_object_items(
    record: dict[Any, Any], is_label: LabelTest, is_element: bool
) -> list[AnswerItem] | None:
    """Return the items of an object that is an item, maps labels to quotes, or wraps items."""
    fields: dict[str, Any] = {}
    for key in sorted(record, key=lambda key: len(str(key))):  # "label" precedes "span_type"
        if match := _KEY.fullmatch(fold_label(str(key)[:100])):
            fields.setdefault(str(match.lastgroup), record[key])
    label_keys = [key for key in record if key is not _INCOMPLETE and is_label(key)]
    if label_keys and "label" not in fields:
        return _concatenate(_extract_keyed_items(key, record[key]) for key in label_keys)
    nested = [value for value in fields.values() if _contains_objects(value)]
    if nested or not fields.keys() & {"label", "text"}:
        if "wrapper" in fields and fields["wrapper"] is None:
            return []
        if "wrapper" in fields and not nested:
            nested = [fields["wrapper"]]
        items = _concatenate(_extract_items(value, is_label) for value in nested or record.values())
        if items and isinstance(fields.get("label"), str):
            defaults = {"label": fields["label"]}
            return [defaults | item if isinstance(item, dict) else item for item in items]
        return items
    if isinstance(fields.get("wrapper"), list):
        fields["text"] = fields["wrapper"]
    if _INCOMPLETE in record and is_element and not fields.keys() >= {"label", "text"}:
        return None
    return _expand_fields(fields)


def _contains_objects(value: Any) -> bool:
    elements = value if isinstance(value, list) else [value]
    return any(isinstance(element, dict) for element in elements)


def _expand_fields(fields: dict[str, Any]) -> list[AnswerItem] | None:
    """Return an item for each combination of an object's labels and quotes."""
    offsets = {name: fields[name] for name in ("start", "end") if type(fields.get(name)) is int}
    if "label" in fields and fields["label"] is None:
        return []
    strings = {
        name: _list_strings(fields[name])
        for name in ("label", "text")
        if fields.get(name) is not None
    }
    items: list[AnswerItem] = [
        dict(zip(strings, values, strict=True)) | offsets for values in product(*strings.values())
    ]
    return items if items or [] in fields.values() else None


def _extract_keyed_items(label: str, value: Any) -> list[AnswerItem]:
    """Return the items of `{label: value}`, where `value` holds quotes or a truth value."""
    if not isinstance(value, str | list | dict):
        return [{"label": label}] if value and value >= 0.5 else []
    items = _extract_items(value, lambda name: False, True) or []
    return [
        {"label": label} | (item if isinstance(item, dict) else {"text": item}) for item in items
    ]


def _list_strings(value: Any) -> list[str]:
    elements = value if isinstance(value, list) else [value]
    return [str(element) for element in elements if isinstance(element, str | int | float)]
