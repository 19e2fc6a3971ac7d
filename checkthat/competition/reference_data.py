"""The reference that uploads are judged against, and its files in a bundle or a kit."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path

from checkthat.core.files import encode_json, read_json
from checkthat.core.records import ArticleBounds, Row, RowKey
from checkthat.core.run import Run
from checkthat.core.tasks import Task
from checkthat.submission.reference import Reference

TASK_FILENAME = "task.json"
ARTICLES_FILENAME = "articles.json"
GOLD_FILENAME = "gold.json"


def reduce_reference(reference: Reference) -> Reference:
    """Return `reference` as Codabench has it: without texts, and without other parts' articles.

    Rows in another part's articles then reject an upload, so an upload that is sent to the wrong
    phase cannot replace a team's valid one. Languages without gold stay excluded.
    """
    article_index = {}
    for language, bounds_by_id in reference.article_index.items():
        if language in reference.gold or not reference.gold:
            excluded_ids = reference.excluded_ids.get(language, ())
            article_index[language] = {
                article_id: bounds._replace(text=None)
                for article_id, bounds in bounds_by_id.items()
                if article_id not in excluded_ids
            }
    excluded_languages: Mapping[str, Collection[str]] = {
        language: article_ids
        for language, article_ids in reference.excluded_ids.items()
        if language not in reference.gold
    }
    return Reference(reference.task, reference.gold, article_index, excluded_ids=excluded_languages)


def serialize_reference(reference: Reference) -> dict[str, bytes]:
    """Return the files of `reduce_reference(reference)`, by filename."""
    reference = reduce_reference(reference)
    bounds_by_language = {
        language: {
            article_id: [
                bounds.length,
                sorted(key[1:] for key in bounds.keys),
                bounds.segment_offsets,
            ]
            for article_id, bounds in bounds_by_id.items()
        }
        for language, bounds_by_id in reference.article_index.items()
    }
    excluded_ids = {language: sorted(ids) for language, ids in reference.excluded_ids.items()}
    articles = {"bounds": bounds_by_language, "excluded_ids": excluded_ids}
    files = {
        TASK_FILENAME: encode_json(reference.task.to_json()),
        ARTICLES_FILENAME: json.dumps(articles).encode(),
    }
    if reference.gold:
        gold = {
            language: {"rows": sorted(run.rows), "keys": sorted(run.keys)}
            for language, run in reference.gold.items()
        }
        files[GOLD_FILENAME] = json.dumps(gold).encode()
    return files


def read_reference(directory: Path) -> Reference:
    """Read the files that `serialize_reference` wrote to `directory`."""
    task = Task.from_json(read_json(directory / TASK_FILENAME))
    gold = {}
    if (directory / GOLD_FILENAME).exists():
        for language, run in read_json(directory / GOLD_FILENAME).items():
            rows = tuple(Row(*row) for row in run["rows"])
            keys = frozenset(RowKey(*key) for key in run["keys"])
            gold[language] = Run(task, rows, keys, language=language)
    articles = read_json(directory / ARTICLES_FILENAME)
    article_index = {
        language: {
            article_id: ArticleBounds(
                length,
                frozenset(RowKey(article_id, *key) for key in keys),
                segment_offsets=segment_offsets and tuple(map(tuple, segment_offsets)),
            )
            for article_id, (length, keys, segment_offsets) in bounds_by_id.items()
        }
        for language, bounds_by_id in articles["bounds"].items()
    }
    excluded_ids = {language: set(ids) for language, ids in articles["excluded_ids"].items()}
    return Reference(task, gold, article_index, excluded_ids=excluded_ids)
