"""The uploads included in a kit: templates, and baselines that need no torch."""

import logging
import random
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from checkthat.competition.ranking import accept_upload, evaluate_upload
from checkthat.core.errors import CheckThatError
from checkthat.core.records import Article, Row, RowKey, Thresholds, group_by_language
from checkthat.core.run import build_gold_runs
from checkthat.core.tasks import Task
from checkthat.corpus.corpus import Corpus
from checkthat.formats.run_filenames import get_run_filenames
from checkthat.submission.reference import Reference
from checkthat.submission.size_limit import fit_to_size_limit

log = logging.getLogger(__name__)

type Files = dict[str, bytes]

BASELINE_NAMES = ("random", "lexicon", "majority")

_WORD = re.compile(r"\w{1,30}")


def serialize_as_upload(articles: Sequence[Article], task: Task) -> Files:
    """Return the gold of `articles` as the files of an upload."""
    runs = build_gold_runs(articles, task)
    filenames = get_run_filenames(task, runs)
    return {filenames[language]: run.to_bytes() for language, run in runs.items()}


def build_template(articles: Sequence[Article], task: Task) -> Files:
    """Return a valid upload with placeholder labels; for spans, one example in each language."""
    filled_articles = [
        replace(article, gold=tuple(_build_placeholder_rows(article, task, is_first=index == 0)))
        for language_articles in group_by_language(articles).values()
        for index, article in enumerate(language_articles)
    ]
    return serialize_as_upload(filled_articles, task)


def build_baselines(
    train: Corpus,
    corpora_by_part: Mapping[str, Corpus],
    seed: int,
    run_recipe: Callable[[str], dict[str, Files]],
) -> dict[str, dict[str, Files]]:
    """Return each baseline's upload for each of `corpora_by_part`, which have no gold.

    `run_recipe` trains the recipe that it is given, and returns its upload for each part.
    """
    baselines = {}
    recipes = ["random", "majority"]
    if train.task.unit == "span":
        recipes = ["lexicon"]
        baselines["random"] = {
            part: _predict_random_spans(train, corpus, seed)
            for part, corpus in corpora_by_part.items()
        }
    for recipe in recipes:
        try:
            baselines[recipe] = run_recipe(recipe)
        except CheckThatError as error:
            log.warning("skipped the %s baseline: %s", recipe, error)
    return baselines


def score_baseline(files: Files, reference: Reference) -> dict[str, float]:
    """Return the ranking score of an upload in each language, and their `mean`."""
    with TemporaryDirectory() as directory:
        for name, data in files.items():
            path = Path(directory, name)
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(data)
        runs = accept_upload([Path(directory)], reference, log_warnings=False)
    scores = evaluate_upload(runs, reference).to_json()
    by_language = {language: entry["f1"] for language, entry in scores["by_language"].items()}
    return by_language | {"mean": scores["mean"]["f1"]}


def _build_placeholder_rows(article: Article, task: Task, *, is_first: bool) -> list[Row]:
    label = task.labels[0]
    if task.unit == "span":
        paragraphs = article.get_paragraphs()[:1] if is_first else []
        return [Row(article.id, label, start, end) for _, start, end in paragraphs]
    if task.has_single_label_segments and article.segment_offsets:
        # A segment needs a different label for each time that it is listed.
        return [
            RowKey(article.id, *offsets).make_row(segment_label)
            for offsets, count in Counter(article.segment_offsets).items()
            for segment_label in task.labels[:count]
        ]
    return [] if task.multilabel else [key.make_row(label) for key in article.get_keys(task)]


def _predict_random_spans(train: Corpus, corpus: Corpus, seed: int) -> Files:
    """Return an upload of random whole-word spans with the rate, labels and lengths of `train`."""
    task = train.task
    labels_and_lengths = sorted(
        (row.label, row.end - row.start) for article in train for row in article.gold or ()
    )
    character_count = sum(len(article.text) for article in train)
    spans_per_character = len(labels_and_lengths) / max(character_count, 1)
    predicted_articles = []
    for article in corpus:
        rng = random.Random(f"{seed} {article.language} {article.id}")
        word_starts = [word.start() for word in _WORD.finditer(article.text)]
        span_count = int(spans_per_character * len(article.text) + rng.random())
        rows = {}
        for _ in range(span_count if word_starts else 0):
            label, length = rng.choice(labels_and_lengths)
            start = rng.choice(word_starts)
            last_word = _WORD.search(article.text, start + length - 1)
            end = last_word.end() if last_word else len(article.text.rstrip())
            rows[label, start, end] = Row(article.id, label, start, end, score=rng.random())
        predicted_articles.append(replace(article, gold=tuple(rows.values())))
    runs = build_gold_runs(predicted_articles, task)
    files = {}
    for language, filename in get_run_filenames(task, runs).items():
        scored_run = replace(runs[language], scored=True)
        files[filename] = fit_to_size_limit(scored_run, Thresholds(), task.max_bytes).data
    return files
