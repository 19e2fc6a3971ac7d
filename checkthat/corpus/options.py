"""The options that a corpus is read with."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from checkthat.core.diagnostics import Diagnostics
from checkthat.core.languages import UNKNOWN_LANGUAGE
from checkthat.core.records import PARTS
from checkthat.core.tasks import Task
from checkthat.corpus.record_cache import RecordCache


@dataclass(frozen=True)
class CorpusReadOptions:
    """What to read from a corpus, and how.

    Attributes:
        gold: Whether to read the gold of `task`. If false, no column that holds gold is kept.
        parts, languages: The selection. A format may skip all other articles.
        default_language: The language of articles that declare none.
        text_column, id_column, label_column: The user's declarations for tables.
        has_siblings: Whether the file is read together with other files.
        keep_annotators: Whether to keep each annotator's version of an article.
        default_annotator: The components of the file's path that differ from its siblings'.
        annotator_from_path: Whether any directory may be an annotator's, and
            `default_annotator` applies to the articles that name none.
        parts_from_filenames: Whether the names of files that are passed together give parts.
        excluded_paths: Resolved paths that discovery skips.
        require_parts: Whether an article without a part, among others with one, is an error
            and not a train article.
    """

    task: Task
    gold: bool = True
    parts: Sequence[str] = PARTS
    languages: Sequence[str] = ()
    default_language: str = UNKNOWN_LANGUAGE
    text_column: str | None = None
    id_column: str | None = None
    label_column: str | None = None
    has_siblings: bool = False
    keep_annotators: bool = False
    default_annotator: str | None = None
    annotator_from_path: bool = False
    parts_from_filenames: bool = True
    excluded_paths: Collection[Path] = ()
    require_parts: bool = False
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    cache: RecordCache = field(default_factory=RecordCache)

    def is_selected(self, language: str, part: str | None) -> bool:
        """Return whether `language` and `part` are selected. A `part` of None matches any."""
        is_part_selected = part is None or part in self.parts
        return is_part_selected and (not self.languages or language in self.languages)
