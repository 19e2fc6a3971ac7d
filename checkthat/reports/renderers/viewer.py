"""The data of the article viewer on the HTML pages of `explain`, `show` and `agree`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any, NamedTuple, Self

from checkthat.core.highlighting import LABEL_COLORS, detect_text_direction
from checkthat.core.records import Article, Row


class SpanMark(NamedTuple):
    """A labelled span on one track. `score` is `None` unless the run has scores."""

    track: str
    label: str
    start: int
    end: int
    score: float | None = None

    @classmethod
    def from_row(cls, track: str, row: Row, has_score: bool) -> Self:
        """Return the mark of `row`, with `row.score` if `has_score`."""
        return cls(track, row.label, row.start, row.end, row.score if has_score else None)


class ViewerItem(NamedTuple):
    """The unit of counting and filtering: one span, or the matching spans of several tracks.

    Each key of `facets` becomes a filter, as in `{"technique": "Doubt"}`.
    """

    kind: str
    marks: Sequence[SpanMark]
    facets: Mapping[str, str]


@dataclass(frozen=True)
class ViewerDocument:
    """An article and its items. Its language and each key of `facets` become filters."""

    article: Article
    items: Sequence[ViewerItem]
    facets: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ViewerData:
    """The input of the viewer. Of several `tracks`, the first is drawn above the text.

    `kinds` is the legend: it maps each item kind to a description, and its order assigns the
    colors. `item_plural` names the items in counts, as in "3 spans". `facet_order` lists the
    values of the facets that are not to be sorted by name.
    """

    documents: Sequence[ViewerDocument]
    tracks: Sequence[str]
    kinds: Mapping[str, str]
    item_plural: str = "spans"
    facet_order: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        """Return the object that `viewer.js` reads. Mappings become lists of pairs."""
        return {
            "tracks": list(self.tracks),
            "kinds": [
                [*kind, color] for kind, color in zip(self.kinds.items(), cycle(LABEL_COLORS))
            ],
            "itemPlural": self.item_plural,
            "facetOrder": list(self.facet_order.items()),
            "articles": list(map(_serialize_document, self.documents)),
        }


def _serialize_document(document: ViewerDocument) -> dict[str, Any]:
    article = document.article
    return {
        "id": article.id,
        "language": article.language,
        "direction": detect_text_direction(article.text),
        "text": article.text,
        "facets": [*{"language": article.language, **document.facets}.items()],
        "items": [[kind, marks, [*facets.items()]] for kind, marks, facets in document.items],
    }


def build_filter_link(
    kind: str | None = None, facets: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Return the `StyledCell.link` that filters the viewer to items of `kind` and `facets`."""
    parameters = {"kind": kind} if kind else {}
    return parameters | {f"only.{name}": value for name, value in (facets or {}).items()}
