"""INCEpTION's UIMA CAS XMI and JSON exports: a project's zip or directory, or one document."""

import io
import json
import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from checkthat.annotation.annotators import CURATOR
from checkthat.core.archives import ZipArchive
from checkthat.core.dependencies import report_missing_dependencies
from checkthat.core.diagnostics import Severity
from checkthat.core.errors import CheckThatError, format_list, format_option, summarize_exception
from checkthat.core.files import read_bytes
from checkthat.core.languages import normalize_language_tag
from checkthat.core.records import Article
from checkthat.corpus.formats.base import CorpusFormat
from checkthat.corpus.formats.tables import NO_LABEL_COLUMN
from checkthat.corpus.formats.tool_exports import AnnotationRecord, build_articles, log_skipped
from checkthat.corpus.options import CorpusReadOptions
from checkthat.corpus.record_cache import RecordCache
from checkthat.formats.context import ParseContext
from checkthat.formats.tables import Record

type FileReaders = Mapping[str, Callable[[], bytes]]
"""A function that returns each file's contents, by relative path."""

_VERSION_PATTERN = re.compile(
    r"(?P<stage>annotation|curation)/(?P<document>[^/]+)/(?P<user>[^./][^/]*)\.(zip|xmi|json)"
)
_PROJECT_PATTERN = re.compile(r"exportedproject[^/]*\.json")
_CUSTOM_LAYER_PATTERN = re.compile(r"(webanno\.)?custom\..*|.*\.NamedEntity")
_INTERNAL_LAYER_PATTERN = re.compile(
    r"uima\..*|.*\.(metadata|webanno\.api)\.type\..*|.*\.segmentation\.type\.(Sentence|Token)"
)
_TYPE_SYSTEM_FILENAME = "TypeSystem.xml"
_EXPORT_REMEDY = "export the project in the format UIMA CAS XMI or UIMA CAS JSON"


class _FeatureValue(NamedTuple):
    """A string value of an annotation's feature. The feature "" has the layer's short name."""

    layer: str
    feature: str
    value: str
    start: int | None
    end: int | None


class _Document(NamedTuple):
    record: Record
    values: list[_FeatureValue]
    annotator: str | None


def _index_archive(archive: ZipArchive) -> FileReaders:
    """Return the archive's files, with paths relative to any directory that wraps them all."""
    paths = {path: path for path in archive.sizes if not re.search(r"(^|/)(\.|__MACOSX/)", path)}
    while len(roots := {path.partition("/")[:2] for path in paths}) == 1:
        root, separator = roots.pop()
        if not separator or any(map(_VERSION_PATTERN.fullmatch, paths)):
            break
        paths = {path.removeprefix(f"{root}/"): member for path, member in paths.items()}
    return {path: partial(archive.read, member) for path, member in paths.items()}


def _is_export(path: Path, cache: RecordCache) -> bool:
    if path.is_dir():
        patterns = ("exportedproject*.json", "[!.]*.xmi", "curation/*/CURATION_USER.*")
        return any(next(path.glob(pattern), None) for pattern in patterns)
    if path.suffix.lower() == ".zip":
        with suppress(CheckThatError), ZipArchive(path) as archive:
            return any(
                name == _TYPE_SYSTEM_FILENAME
                or _PROJECT_PATTERN.match(name)
                or _VERSION_PATTERN.fullmatch(name)
                for name in _index_archive(archive)
            )
    return path.suffix.lower() == ".xmi" or "%FEATURE_STRUCTURES" in cache.read_first_record(path)


def _index_files(path: Path, exit_stack: ExitStack) -> FileReaders:
    if path.is_dir():
        members = sorted(filter(Path.is_file, path.rglob("*")))
        return {
            member.relative_to(path).as_posix(): partial(read_bytes, member) for member in members
        }
    if path.suffix.lower() == ".zip":
        return _index_archive(exit_stack.enter_context(ZipArchive(path)))
    members = list(filter(Path.is_file, (path, path.with_name(_TYPE_SYSTEM_FILENAME))))
    return {member.name: partial(read_bytes, member) for member in members}


@lru_cache(maxsize=1)
def _load_type_system(data: bytes) -> Any:
    import cassis

    return cassis.load_typesystem(io.BytesIO(data))


def _load_cas(name: str, files: FileReaders) -> Any:
    import cassis

    data = files[name]()
    if name.endswith(".zip"):
        with ZipArchive(data, name) as archive:
            members = _index_archive(archive)
            return _load_cas(
                next(path for path in members if path.endswith((".xmi", ".json"))), members
            )
    if name.endswith(".json"):
        return cassis.load_cas_from_json(io.BytesIO(data))
    sibling_path = str(PurePosixPath(name).with_name(_TYPE_SYSTEM_FILENAME))
    read_type_system = files.get(sibling_path) or files.get(_TYPE_SYSTEM_FILENAME)
    if not read_type_system:
        raise CheckThatError(
            f"{name}: expected {_TYPE_SYSTEM_FILENAME} next to it; {_EXPORT_REMEDY}"
        )
    type_system = _load_type_system(read_type_system())
    return cassis.load_cas_from_xmi(io.BytesIO(data), type_system, lenient=True)


def _iter_feature_values(cas: Any) -> Iterator[_FeatureValue]:
    """Yield the values of all but internal and relation layers. cassis gives code-point offsets."""
    for annotation in cas.select_all_fs():
        layer = annotation.type.name
        if _INTERNAL_LAYER_PATTERN.fullmatch(layer):
            continue
        features = [feature.name for feature in annotation.type.all_features]
        if "Governor" in features:
            continue
        offsets = getattr(annotation, "begin", None), getattr(annotation, "end", None)
        yield _FeatureValue(layer, "", annotation.type.short_name, *offsets)
        for feature in features:
            value = getattr(annotation, feature)
            for element in getattr(value, "elements", None) or [value]:
                if isinstance(element, str):
                    yield _FeatureValue(layer, feature, element, *offsets)


def _iter_finished_versions(
    files: FileReaders, skipped: Counter[str]
) -> Iterator[tuple[str, str, str | None]]:
    """Yield the path, document name and annotator of each finished version."""
    project_path = next(filter(_PROJECT_PATTERN.fullmatch, files), None)
    project = json.loads(files[project_path]()) if project_path else {}
    states = {
        (document["name"], document["user"]): document["state"]
        for document in project.get("annotation_documents", ())
    }
    for document in project.get("source_documents", ()):
        states[document["name"], CURATOR] = document["state"].removeprefix("CURATION_")
    # Some teams never mark a document as finished.
    accepted_state = "FINISHED" if "FINISHED" in states.values() else "IN_PROGRESS"
    for path in files:
        match = _VERSION_PATTERN.fullmatch(path)
        if match and match["user"] != "INITIAL_CAS":
            annotator = CURATOR if match["stage"] == "curation" else match["user"]
            if states.get((match["document"], annotator), accepted_state) == accepted_state:
                yield path, match["document"], annotator
            else:
                skipped["documents that their annotator did not finish"] += 1
        elif not project and re.fullmatch(r"[^./][^/]*\.(xmi|json)", path):
            yield path, PurePosixPath(path).stem, None


def _load_documents(path: Path, skipped: Counter[str]) -> list[_Document]:
    with report_missing_dependencies():
        import cassis  # noqa: F401
    documents, member_path = [], ""
    try:
        with ExitStack() as exit_stack, warnings.catch_warnings(action="ignore"):
            files = _index_files(path, exit_stack)
            for member_path, document_name, annotator in _iter_finished_versions(files, skipped):
                cas = _load_cas(member_path, files)
                record = {"id": document_name.removesuffix(".txt"), "text": cas.sofa_string}
                if language := normalize_language_tag(cas.document_language or ""):
                    record["language"] = language
                documents.append(_Document(record, list(_iter_feature_values(cas)), annotator))
    except CheckThatError:
        raise
    except Exception as error:  # The JSON, XML and CAS parsers share no exception type.
        location = path / member_path if path.is_dir() or path.suffix == ".zip" else path
        raise CheckThatError(
            f"{location}: cannot be parsed ({summarize_exception(error)}); {_EXPORT_REMEDY}"
        ) from error
    if not documents:
        raise CheckThatError(f"{path}: contains no annotated document; {_EXPORT_REMEDY}")
    return documents


def _find_label_features(
    documents: Sequence[_Document], options: CorpusReadOptions
) -> Collection[tuple[str, str]]:
    """Return the `(layer, feature)` pairs that hold the task's labels.

    One label suffices in a custom layer. A built-in layer needs a majority, because a lemma such
    as "doubt" can equal a label.
    """
    value_counts, label_counts = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for document in documents:
        for layer, feature, value, _, _ in document.values:
            value_counts[layer, feature] += 1
            label_counts[layer, feature] += bool(options.task.resolve_label(value))
    return {
        (layer, feature)
        for (layer, feature), label_count in (+label_counts).items()
        if _CUSTOM_LAYER_PATTERN.fullmatch(layer) or 2 * label_count > value_counts[layer, feature]
    }


def _read_export(path: Path, options: CorpusReadOptions) -> Iterator[Article]:
    skipped, task = Counter[str](), options.task
    documents = _load_documents(path, skipped)
    label_features = _find_label_features(documents, options)
    other_layers = {value.layer for document in documents for value in document.values}
    other_layers -= {layer for layer, _ in label_features}
    layer_names = format_list(sorted(layer.rpartition(".")[2] for layer in other_layers))
    if label_features:
        skipped[f"the layers {layer_names}, which have no label of the task"] = len(other_layers)
    elif other_layers and options.gold and options.label_column != NO_LABEL_COLUMN:
        cause = f"the layers {layer_names} have no label of task {task.name}"
        remedy = (
            f"select their task with {format_option('task')}, or ignore them with"
            f" {format_option('label_column', NO_LABEL_COLUMN)}"
        )
        ParseContext(str(path), options.diagnostics).report(
            Severity.ERROR, "gold-key", cause, remedy
        )
    log_skipped(path, skipped, options)
    entries = []
    for record, values, annotator in documents:
        annotations = [
            label if task.unit == "article" else {"label": label, "start": start, "end": end}
            for layer, feature, label, start, end in values
            if (layer, feature) in label_features
        ]
        annotator = annotator or options.default_annotator
        entries.append(
            AnnotationRecord(0, record, annotations if label_features else None, annotator)
        )
    return build_articles(entries, str(path), options)


INCEPTION = CorpusFormat(_is_export, _read_export)
