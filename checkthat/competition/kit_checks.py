"""Reading a kit back before it is published: its checksums, and any gold or text that it leaks."""

import json
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from checkthat.competition.baselines import BASELINE_NAMES, Files
from checkthat.competition.reference_data import ARTICLES_FILENAME, TASK_FILENAME
from checkthat.competition.starter_kit import CHECKSUMS_FILENAME, KitPlan
from checkthat.core.diagnostics import DiagnosticsError
from checkthat.core.errors import CheckThatError, format_list, quote_value
from checkthat.core.files import hash_file, read_bytes
from checkthat.core.output_directory import LEDGER_FILE, get_recorded_digest
from checkthat.core.records import Article
from checkthat.core.tasks import Task
from checkthat.corpus.corpus import Corpus


def check_release_directory(directory: Path) -> list[str]:
    """Return the files in `directory`, if all are listed in its checksums and unchanged.

    A release is published whole, so any other file, hidden or not, could leak gold.
    """
    checksums = _read_checksums(directory)
    names, unexpected_names = list[str](), list[str]()
    for path in sorted(directory.rglob("*")):
        name = path.relative_to(directory).as_posix()
        if name in (CHECKSUMS_FILENAME, LEDGER_FILE) or path.is_dir(follow_symlinks=False):
            continue
        is_listed = name in checksums and path.is_file(follow_symlinks=False)
        (names if is_listed else unexpected_names).append(name)
    if unexpected_names:
        raise DiagnosticsError(
            f"{directory} contains {format_list(unexpected_names)}, which `release` did not write"
            " and participants would get; move that elsewhere (code: unexpected-file)",
            frozenset({"unexpected-file"}),
        )
    expected_digests = {name: checksums[name] for name in names}
    if checksums and (digest := get_recorded_digest(directory, CHECKSUMS_FILENAME)):
        expected_digests[CHECKSUMS_FILENAME] = digest
    modified_names = [
        name for name, digest in expected_digests.items() if hash_file(directory / name) != digest
    ]
    if modified_names:
        raise DiagnosticsError(
            f"{directory}: {format_list(modified_names)} changed after `release` checked it; move"
            " that elsewhere, and run `release` again (code: modified-file)",
            frozenset({"modified-file"}),
        )
    return names


def read_kit(directory: Path) -> Files:
    """Return the files of the kit in `directory`, if it is exactly as `release` wrote it."""
    if not (directory / CHECKSUMS_FILENAME).is_file():
        raise CheckThatError(
            f"{directory} has no {CHECKSUMS_FILENAME}; expected a directory that `release` wrote"
        )
    names = check_release_directory(directory)
    if missing_names := sorted(_read_checksums(directory).keys() - names):
        raise CheckThatError(f"{directory} lacks {format_list(missing_names)}; run `release` again")
    return {name: read_bytes(directory / name) for name in [*names, CHECKSUMS_FILENAME]}


def check_kit(
    files: Files, plan: KitPlan, task: Task, texts_by_part: Mapping[str, Collection[str]]
) -> dict[str, list[Article]]:
    """Reject `files` if they reveal more than `plan` allows, and return their articles by part.

    `texts_by_part` has the texts of the parts that are scored. A kit can have them in any part.
    """
    allowed_path = re.compile("|".join(_list_allowed_paths(plan)))
    leaks = [name for name in files if not allowed_path.fullmatch(name)]
    secret_texts, secret_gold_texts = set[str](), set[str]()
    for part, texts in texts_by_part.items():
        if part not in plan.text_parts:
            secret_texts.update(texts)
        if part not in plan.gold_parts:
            secret_gold_texts.update(texts)

    articles_by_part = {}
    for part in plan.text_parts:
        if (filename := f"{part}.jsonl") not in files:
            continue
        records = [json.loads(line) for line in files[filename].splitlines()]
        articles_by_part[part] = list(Corpus.read(records, task=task))
        for article in articles_by_part[part]:
            has_secret_gold = part not in plan.gold_parts or article.text in secret_gold_texts
            if article.text in secret_texts or (has_secret_gold and article.gold is not None):
                leaks.append(f"article {article.id} of {filename}")
    if leaks:
        raise DiagnosticsError(
            f"the kit of phase {quote_value(plan.phase)} may contain only the gold of"
            f" {format_list(plan.gold_parts)} and the texts of {format_list(plan.text_parts)}, but"
            f" has {format_list(leaks)}; run `release` again with this task (code: kit-leak)",
            frozenset({"kit-leak"}),
        )
    return articles_by_part


def _read_checksums(directory: Path) -> dict[str, str]:
    """Return the SHA-256 digest of each file that the checksums in `directory` list."""
    path = directory / CHECKSUMS_FILENAME
    lines = path.read_text("utf-8", "replace").splitlines() if path.is_file() else []
    return {name: digest for digest, _, name in (line.partition("  ") for line in lines if line)}


def _list_allowed_paths(plan: KitPlan) -> list[str]:
    """Return regular expressions for every path that a kit of `plan` may contain."""
    patterns = [
        rf"README\.md|task\.toml|{CHECKSUMS_FILENAME}|scorer/score\.py",
        r"scorer/checkthat/[\w/-]+\.(py|toml|schema\.json)",
    ]
    upload_file = r"([\w-]+/)?\w[\w.-]*"
    for part in plan.text_parts:
        patterns += [
            rf"{part}\.jsonl",
            f"scorer/{part}/({re.escape(TASK_FILENAME)}|{re.escape(ARTICLES_FILENAME)})",
            f"templates/{part}/{upload_file}",
            f"baselines/{part}/({'|'.join(BASELINE_NAMES)})/{upload_file}",
        ]
    for part in plan.gold_parts:
        patterns.append(f"(gold|scorer)/{part}/{upload_file}")
    return patterns
