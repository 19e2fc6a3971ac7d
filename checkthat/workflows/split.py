"""`split`: splits by article, across languages or into folds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Unpack

from checkthat.core.atomic_write import check_output_files, write_output_file
from checkthat.core.errors import UsageError, format_option
from checkthat.core.files import encode_json
from checkthat.core.languages import parse_languages
from checkthat.core.output_directory import OutputDirectory
from checkthat.core.records import PARTS
from checkthat.corpus.splits import (
    Split,
    make_folds,
    make_split,
    select_fold_articles,
    select_originals,
)
from checkthat.reports.report import Report
from checkthat.reports.table import Cell, Table
from checkthat.workflows.shared.inputs import Inputs, normalize_corpora
from checkthat.workflows.shared.options import (
    CorporaArgument,
    CorpusOptions,
    ForceOption,
    LanguageTags,
    Option,
    OutputOption,
    SeedOption,
    command,
    make_flag,
    make_fraction_option,
    make_integer_option,
)

_DEFAULT_TEST_SHARE = 0.1

WithDev = Annotated[bool, make_flag("Make folds of the dev part too, not of the train part alone.")]
_HoldOut = Annotated[LanguageTags, Option("L,L", "Languages for the test part only.")]
_DevShare = Annotated[float, make_fraction_option("SHARE", "The share for a new dev part; 0.1.")]
_TestShare = Annotated[
    float | None, make_fraction_option("SHARE", "The share for a new test part; 0.1.")
]
_TestOnDev = Annotated[bool, make_flag("Test on the corpus's dev part, and draw a new dev part.")]
_HalveDev = Annotated[bool, make_flag("Tune on half of the dev part, and test on the rest.")]
_Folds = Annotated[int | None, make_integer_option("K", "Write a directory of K folds.", 2)]


@command
def split(
    data: CorporaArgument,
    output: OutputOption,
    *,
    hold_out: _HoldOut = None,
    dev_share: _DevShare = 0.1,
    test_share: _TestShare = None,
    test_on_dev: _TestOnDev = False,
    halve_dev: _HalveDev = False,
    folds: _Folds = None,
    with_dev: WithDev = False,
    seed: SeedOption = 0,
    force: ForceOption = False,
    **options: Unpack[CorpusOptions],
) -> Report:
    """Write a split by article, balanced by language and label.

    A dev or test part that the corpus declares is kept, and a missing one is sampled. But a
    corpus that is already split into train and dev may be public, so it yields test articles only
    on request. Train and dev contain no held-out language, and no copy or translation of a test
    article. Folds are splits whose test parts contain each article once.

    >>> split("semeval", "split.json", hold_out="ru,pl")
    """
    inputs, data, held_out = Inputs(options), normalize_corpora(data), parse_languages(hold_out)
    test_options = {"hold_out": held_out, "test_on_dev": test_on_dev, "halve_dev": halve_dev}
    if folds and (
        conflicts := [format_option(name) for name in test_options if test_options[name]]
    ):
        raise UsageError(f"{format_option('folds')} cannot be combined with {conflicts[0]}")
    if with_dev and not folds:
        raise UsageError(f"{format_option('with_dev')} requires {format_option('folds')}")
    if not folds:
        check_output_files([Path(output)], force)
    task = inputs.resolve_task(data=data)
    languages = inputs.languages and (*inputs.languages, *held_out)
    articles = inputs.load_training_articles(data, task, languages=languages)
    if folds:
        articles = select_fold_articles(articles, with_dev)
        splits = make_folds(articles, folds, dev_share=dev_share, seed=seed)
        return _write_folds(splits, Path(output), force)
    if test_share is None:
        parts = {article.part for article in select_originals(articles)}
        is_presplit = None not in parts and len(parts) > 1 and not (test_on_dev or halve_dev)
        if is_presplit and "test" not in parts and not held_out:
            raise UsageError(
                "the corpus declares train and dev articles, whose gold may be public, and no test"
                f" gold; add articles without a part, pass {format_option('test_on_dev', True)}, or"
                f" sample the train part with {format_option('test_share', 0.1)}"
            )
        test_share = 0 if is_presplit else _DEFAULT_TEST_SHARE
    result = make_split(
        articles,
        held_out,
        dev_share=dev_share,
        test_share=test_share,
        test_on_dev=test_on_dev,
        halve_dev=halve_dev,
        seed=seed,
    )
    write_output_file(Path(output), encode_json(result.ids), force)
    return _build_report(result, len(articles), str(output))


def _build_report(result: Split, article_count: int, filename: str) -> Report:
    counts = {
        language: {part: len(result.ids[part].get(language, ())) for part in PARTS}
        for language in result.languages
    }
    unseen = result.unseen_languages
    excluded_count = article_count - sum(sum(sizes.values()) for sizes in counts.values())
    rows: list[list[Cell]] = [
        [language, *sizes.values(), "unseen" if language in unseen else ""]
        for language, sizes in counts.items()
    ]
    note = f"Excluded {excluded_count:,} copies and translations that would leak."
    notes = [note] if excluded_count else []
    if untested := [language for language, sizes in counts.items() if not sizes["test"]]:
        notes.append(
            f"No test articles in {', '.join(untested)}; {format_option('test_on_dev', True)} or"
            f" {format_option('test_share')} selects some."
        )
    return Report(
        f"{filename}: articles by part",
        {"file": filename, "articles": counts, "unseen": unseen, "left_out": excluded_count},
        [Table("Articles", ("language", *PARTS, "note"), rows)],
        notes,
    )


def _write_folds(folds: Sequence[Split], output_directory: Path, force: bool) -> Report:
    ids_by_file = {f"fold-{number}.json": fold.ids for number, fold in enumerate(folds, 1)}
    files = {name: encode_json(ids) for name, ids in ids_by_file.items()}
    OutputDirectory(output_directory, "folds", force, files).write_files(files)
    counts = {
        name: {part: sum(map(len, ids[part].values())) for part in PARTS}
        for name, ids in ids_by_file.items()
    }
    return Report(
        f"{output_directory}: {len(folds)} folds",
        {"folder": str(output_directory), "folds": counts},
        [Table.from_records("Articles", ("file", *PARTS), counts)],
    )
