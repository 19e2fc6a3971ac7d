"""`augment`: generate training data by translation or by resampling."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Unpack

from checkthat.augment.alignment import SpanQuery
from checkthat.augment.cache import compute_with_cache
from checkthat.augment.projection import DROP_REASONS, KEPT, ArticleTranslation, Projections
from checkthat.core.dependencies import report_missing_dependencies
from checkthat.core.errors import CheckThatError, UsageError, format_option
from checkthat.core.files import StrPath
from checkthat.core.languages import parse_languages
from checkthat.core.output_directory import OutputDirectory
from checkthat.core.records import Article, group_by_language
from checkthat.core.tasks import Task
from checkthat.corpus.formats.tables import serialize_article
from checkthat.corpus.segmentation import resample_sentences, split_sentences
from checkthat.corpus.splits import deduplicate_articles, select_originals
from checkthat.formats.tables import serialize_table
from checkthat.reports.report import Report
from checkthat.reports.table import Table
from checkthat.workflows.align import load_aligner
from checkthat.workflows.shared.inputs import Inputs
from checkthat.workflows.shared.options import (
    AlignerOption,
    CorpusArgument,
    CorpusOptions,
    ForceOption,
    LanguageTags,
    Option,
    OutputOption,
    SeedOption,
    SplitOption,
    command,
    make_integer_option,
)
from checkthat.workflows.shared.report_options import check_report_options

CACHE_FILE = "cache.sqlite"
_TABLE_TITLE = "Kept and dropped"
_RESAMPLED_FRACTION = 0.3
_ALIGNMENT_BATCH_SIZE = 256

_Translator = Annotated[StrPath | None, Option("NAME", "By default NLLB (non-commercial).", Path)]
_BatchSize = Annotated[int, make_integer_option("N", "Sentences translated at once; 32.", 1)]


@command
@report_missing_dependencies()
def augment(
    data: CorpusArgument,
    output: OutputOption,
    *,
    to: Annotated[LanguageTags, Option("L,L", "Translate into these languages.")] = None,
    resample: Annotated[int, make_integer_option("N", "Draw N new articles from each.")] = 0,
    translator: _Translator = None,
    aligner: AlignerOption = None,
    batch_size: _BatchSize = 32,
    seed: SeedOption = 0,
    split: SplitOption = None,
    force: ForceOption = False,
    **options: Unpack[CorpusOptions],
) -> Report:
    """Write a corpus derived from the train part, in which each article records its source.

    Articles are either translated, with their labels projected, or resampled. Repeating a killed
    command resumes it.
    """
    targets = parse_languages(to)
    if bool(targets) == (resample > 0):
        raise UsageError(f"pass either {format_option('to')} or {format_option('resample')}")
    inputs = Inputs({**options, "part": "train", "split": split})
    task = inputs.resolve_task(data=data)
    if resample and task.unit != "article":
        raise UsageError(
            f"{format_option('resample')} requires a task that labels articles, such as genre;"
            f" got {task.name}. Pass {format_option('task')}"
        )
    articles = deduplicate_articles(select_originals(inputs.load_test_set(data, task, gold=True)))
    filenames = [f"{name}.jsonl" for name in targets or ["resampled"]]
    destination = OutputDirectory(Path(output), " ".join(filenames), force, filenames)
    if resample:
        resampled = [
            variant
            for article in articles
            for variant in resample_sentences(article, resample, _RESAMPLED_FRACTION, seed)
        ]
        destination.write_files({filenames[0]: _serialize_corpus(resampled, task)})
        title = f"{output}: {len(resampled):,} articles resampled from {len(articles):,}"
        return Report(title, {"articles": len(resampled), "sources": len(articles)})
    check_report_options(lambda: Report("", {}, [Table(_TABLE_TITLE, ("count",), [["articles"]])]))
    from checkthat.augment.translate import DEFAULT_TRANSLATOR, Translator

    name, groups = str(translator or DEFAULT_TRANSLATOR), group_by_language(articles)
    if list(groups) in [[target] for target in targets]:
        raise CheckThatError(f"{format_option('to')}: all articles are already in {min(groups)}")
    # All directions and the aligner are set up first, so that no error follows hours of work.
    translators = {
        (source, target): Translator(name, source, target)
        for target in targets
        for source in groups
        if source != target
    }
    pipeline = _Pipeline(Path(output) / CACHE_FILE, batch_size, aligner, task.unit == "span")
    corpora: dict[str, list[Article]] = {target: [] for target in targets}
    counts = {}
    for source, target in list(translators):
        model = translators.pop((source, target))  # one translator's weights in memory at a time
        translated, counts[f"{source}-{target}"] = pipeline.run(groups[source], target, model)
        corpora[target] += translated
    destination.write_files(
        {f"{tag}.jsonl": _serialize_corpus(corpora[tag], task) for tag in targets}
    )
    keys = next(iter(counts.values()))
    rows = {key: {direction: counts[direction][key] for direction in counts} for key in keys}
    return Report(
        f"{output}: {sum(map(len, corpora.values())):,} translated articles",
        {"translator": name, "aligner": aligner and str(aligner), "by_direction": counts},
        [Table.from_records(_TABLE_TITLE, ("count", *counts), rows)],
        [f"Train on them together with their sources: checkthat train {data} {output} -o MODEL"],
    )


def _serialize_corpus(articles: Sequence[Article], task: Task) -> bytes:
    return serialize_table([serialize_article(article, task) for article in articles], ".jsonl")


def _identify_model(model: StrPath | None) -> list[object]:
    """Return a model's cache key: its name and, for a directory, its weights' timestamps."""
    files = sorted(Path(model).rglob("*.safetensors")) if model and Path(model).is_dir() else []
    return [str(model), *(file.stat().st_mtime_ns for file in files)]


class _Pipeline:
    """Cached translation and label projection."""

    def __init__(self, cache_path: Path, batch_size: int, aligner: StrPath | None, preload: bool):
        self._cache_path, self._batch_size = cache_path, batch_size
        self._aligner_key = _identify_model(aligner)
        self._get_aligner = cache(lambda: load_aligner(aligner))
        if preload:  # other tasks may never need the aligner
            self._get_aligner()

    def run(
        self, articles: Sequence[Article], target: str, translator: Any
    ) -> tuple[list[Article], dict[str, float]]:
        """Return `articles` translated into `target`, and the counts of kept and dropped items."""
        direction = f"{articles[0].language}-{target}"
        sentences = {
            article.text[start:end]
            for article in articles
            for start, end in split_sentences(article)
        }
        model_key = _identify_model(translator.name)
        longest_first = sorted(sentences, key=lambda text: (-len(text), text))
        keys = {text: [model_key, direction, text] for text in longest_first}
        targets = compute_with_cache(
            self._cache_path,
            f"translating {direction}",
            keys,
            translator.translate,
            self._batch_size,
        )
        translations = [ArticleTranslation(article, target, targets) for article in articles]
        queries = [query for translation in translations for query in translation.list_queries()]
        projections = self._project_spans(queries, f"aligning {direction}")
        results = [translation.build_article(projections) for translation in translations]
        translated = [article for article, _ in results if article.text.strip()]
        outcomes: Counter[str] = sum((counts for _, counts in results), Counter())
        failures = [failure for translation in translations for failure in translation.failures]
        return translated, {
            "articles": len(translated),
            "sentences": len(failures),
            "sentences not translated": sum(map(bool, failures)),
            "gold rows": outcomes.total(),
            "kept": outcomes[KEPT],
            "share kept": outcomes[KEPT] / max(outcomes.total(), 1),
            **{f"dropped: {reason}": outcomes[reason] for reason in DROP_REASONS},
        }

    def _project_spans(self, queries: Sequence[SpanQuery], title: str) -> Projections:
        def compute_bounds(batch: Sequence[SpanQuery]) -> list[list[int] | None]:
            ranges = self._get_aligner().project_spans(batch)
            return [None if words is None else [words.start, words.stop] for words in ranges]

        keys = {
            (pair, words): [self._aligner_key, pair.source, pair.target, words.start, words.stop]
            for pair, words in queries
        }
        bounds = compute_with_cache(
            self._cache_path, title, keys, compute_bounds, _ALIGNMENT_BATCH_SIZE
        )
        return {query: bounds[query] and range(*bounds[query]) for query in bounds}
