"""Measure the processor time of scoring: by input size, by row format, or beside another scorer."""

import argparse
import gc
import json
import random
import shlex
import statistics
import string
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from timing import CHECKTHAT, measure_process

import checkthat
from checkthat import Corpus, Row, Run, Task
from checkthat.core.run import Runs
from checkthat.core.tasks import SPANS
from checkthat.formats.json_runs import serialize_span
from checkthat.formats.tables import serialize_table
from checkthat.reports.report import Report
from checkthat.reports.table import Table

SPANS_PER_ARTICLE = 30
WORDS_PER_ARTICLE = 600
PROCESS_COLUMNS = ("command", "seconds", "CPU seconds", "MB")


def write_span_files(directory: Path, span_count: int, article_count: int) -> list[Path]:
    """Write gold and two runs, in which 70% of the spans are near a gold span; return the paths."""
    rng = random.Random(0)
    length = 4000 * span_count // SPANS_PER_ARTICLE // article_count
    paths = [directory / f"{name}.txt" for name in ("gold", "run", "other")]
    with paths[0].open("w") as gold, paths[1].open("w") as run, paths[2].open("w") as other:
        for _ in range(span_count):
            article_id, label = rng.randrange(article_count), rng.choice(SPANS.labels)
            gold_start = rng.randrange(length)
            gold.write(f"{article_id}\t{label}\t{gold_start}\t{gold_start + rng.randint(5, 150)}\n")
            for file in (run, other):
                is_near = rng.random() < 0.7
                start = gold_start + rng.randint(0, 30) if is_near else rng.randrange(length)
                file.write(f"{article_id}\t{label}\t{start}\t{start + rng.randint(5, 150)}\n")
    return paths


def benchmark_sizes(directory: Path, span_count: int, repeats: int) -> Table:
    """Time whole processes on `span_count` spans and ten times that, in many articles and one."""
    rows = {}
    for count in (span_count, 10 * span_count):
        for article_count in (max(count // SPANS_PER_ARTICLE, 1), 1):
            gold, *runs = write_span_files(directory, count, article_count)
            name = f"score, {count:,} spans, {article_count:,} articles"
            rows[name] = measure_process([*CHECKTHAT, "score", gold, runs[0]], repeats)
            for draws in (1, 1000) if count == span_count and article_count > 1 else ():
                command = [*CHECKTHAT, "compare", gold, *runs, "--draws", str(draws)]
                rows[f"compare two such runs, {draws:,} draws"] = measure_process(command, repeats)
    return Table.from_records("Whole processes", PROCESS_COLUMNS, rows)


def generate_runs(span_count: int) -> tuple[Run, Run]:
    """Return gold and a run of whole-word spans in generated texts; 70% are near a gold span."""
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices(string.ascii_lowercase, k=6)) for _ in range(5000)]
    records, gold_rows, run_rows = [], [], []
    for number in range(max(span_count // SPANS_PER_ARTICLE, 1)):
        text = " ".join(rng.choices(vocabulary, k=WORDS_PER_ARTICLE))
        records.append({"id": str(number), "text": text})
        for gold_index in rng.sample(range(WORDS_PER_ARTICLE - 20), SPANS_PER_ARTICLE):
            run_index = gold_index + rng.randint(0, 3)
            if rng.random() >= 0.7:
                run_index = rng.randrange(WORDS_PER_ARTICLE - 20)
            label = rng.choice(SPANS.labels)
            for rows, index in ((gold_rows, gold_index), (run_rows, run_index)):
                end_index = index + rng.randint(1, 15)  # a word and its space are 7 characters
                rows.append(Row(str(number), label, 7 * index, 7 * end_index - 1))
    texts = Corpus.read(records)
    return Run(SPANS, gold_rows, texts=texts), Run(SPANS, run_rows, texts=texts)


def serialize_quotes(run: Run) -> bytes:
    """Return `run` as JSON Lines whose spans have a quote, and no offsets."""
    records = []
    for key, rows, text in run.iter_entries({article.id: article.text for article in run.texts}):
        spans = [serialize_span(row, text) for row in rows]
        labels = [{name: span[name] for name in ("technique", "text")} for span in spans]
        records.append({"id": key.article, "labels": labels})
    return serialize_table(records, ".jsonl")


def iter_format_cases(gold: Run, run: Run) -> Iterator[tuple[str, Task, Any, Any]]:
    """Yield `(name, task, gold, run)`. The first case of each task and gold is its baseline."""

    def serialize_both(task: Task) -> tuple[Task, bytes, bytes]:
        return task, replace(gold, task=task).to_bytes(), replace(run, task=task).to_bytes()

    yield "spans: tsv", *serialize_both(SPANS)
    for name in ("jsonl", "json"):
        task = replace(SPANS, format=name)
        both = (replace(side, task=task, texts=()).to_bytes() for side in (gold, run))
        yield f"spans: {name}", task, *both
    tables = [Runs(und=replace(side, texts=())) for side in (gold, run)]
    for suffix in (".csv", ".jsonl", ".json", ".parquet"):
        yield f"spans: {suffix} table", SPANS, *(table.to_table(suffix) for table in tables)
    frames = [table.to_dataframe() for table in tables]
    yield "spans: DataFrame", SPANS, *frames
    yield "spans: Run", SPANS, *tables

    gold_rows = {key.article: tuple(rows) for key, rows, _ in gold.iter_entries()}
    corpus = Corpus([replace(article, gold=gold_rows[article.id]) for article in gold.texts], SPANS)
    yield "with texts: tsv", SPANS, corpus, run.to_bytes()
    with_quotes = replace(run, task=replace(SPANS, format="jsonl")).to_bytes()
    yield "with texts: offsets and quotes", SPANS, corpus, with_quotes
    yield "with texts: quotes alone", SPANS, corpus, serialize_quotes(run)

    for group, task_name, format_names in (
        ("one label", "semeval2020-si", ("tsv", "tsv-places")),
        ("segments", "semeval2020-tc", ("tsv", "tsv-per-label", "jsonl")),
        ("flags", "slavic2025-detection", ("tsv", "tsv-flags")),
    ):
        task = Task.read(task_name)
        rows = [row._replace(label=task.labels[0]) for row in gold.rows]
        for name in format_names:
            data = Run(replace(task, format=name), rows).to_bytes()
            yield f"{group}: {name}", replace(task, format=name), data, data


def benchmark_formats(directory: Path, span_count: int, repeats: int) -> Table:
    """Time `checkthat.score` without start-up, on the same rows in each format."""
    gc.disable()  # as the command line does, in effect
    rows: dict[str, dict[str, float]] = {}
    baseline_seconds: dict[str, float] = {}
    for name, task, *inputs in iter_format_cases(*generate_runs(span_count)):
        for index, data in enumerate(inputs):
            if isinstance(data, bytes):
                inputs[index] = directory / f"input{index}.txt"
                inputs[index].write_bytes(data)
        times = []
        for _ in range(repeats):
            start_time = time.process_time()
            report = checkthat.score(*inputs, task=task)
            times.append(time.process_time() - start_time)
            gc.collect()
        seconds = statistics.median(times)
        ratio = seconds / baseline_seconds.setdefault(name.partition(":")[0], seconds)
        rows[name] = {"CPU seconds": seconds, "ratio to tsv": ratio, "F1": report["f1"]}
    columns = ("format", "CPU seconds", "ratio to tsv", "F1")
    return Table.from_records(f"Row formats, {span_count:,} rows a side", columns, rows)


def enlarge_rows(path: Path, directory: Path, copy_count: int) -> Path:
    """Write `copy_count` copies of the run or gold at `path` to `directory`, with prefixed ids."""
    text, prefixes = path.read_text("utf-8"), [str(10 + copy) for copy in range(copy_count)]
    lines = [line for line in text.split("\n") if line]
    output = directory / path.name
    if not text.startswith(("[", "{")):
        output.write_text("".join(f"{prefix}{line}\n" for prefix in prefixes for line in lines))
        return output
    records = json.loads(text) if text.startswith("[") else list(map(json.loads, lines))
    copies = [
        record | {"id": f"{prefix}{record['id']}"} for prefix in prefixes for record in records
    ]
    output.write_bytes(serialize_table(copies, ".json" if text.startswith("[") else ".jsonl"))
    return output


def benchmark_scorer(directory: Path, options: argparse.Namespace) -> Table:
    """Time `score` and the command `options.scorer` on the same files, and on ten copies."""
    rows = {}
    for copy_count in (1, 10):
        paths = {"gold": options.gold, "run": options.run}
        for name, path in paths.items() if copy_count > 1 else ():
            (directory / name).mkdir()
            paths[name] = enlarge_rows(path, directory / name, copy_count)
        commands = {
            "other scorer": [word.format(**paths) for word in shlex.split(options.scorer)],
            "score": [*CHECKTHAT, "score", paths["gold"], paths["run"], "--task", options.task],
        }
        for name, command in commands.items():
            rows[f"{name}, {copy_count} ×"] = measure_process(command, options.repeats)
    return Table.from_records(f"{options.task}, whole processes", PROCESS_COLUMNS, rows)


def run_benchmarks(options: argparse.Namespace) -> Report:
    """Return the report of the benchmarks that `options` select."""
    with tempfile.TemporaryDirectory() as name:
        directory, tables = Path(name), []
        if options.scorer:
            tables.append(benchmark_scorer(directory, options))
        if not options.scorer and options.only != "formats":
            tables.append(benchmark_sizes(directory, options.spans, options.repeats))
        if not options.scorer and options.only != "sizes":  # last, since it enlarges this process
            tables.append(benchmark_formats(directory, options.spans, options.repeats))
    return Report(f"Scoring speed: the median of {options.repeats} runs", {}, tables)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=90_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", choices=("sizes", "formats"))
    parser.add_argument("--scorer", help="another scorer's command, with {gold} and {run} in it")
    parser.add_argument("--task", default="spans", help="the task of --gold and --run")
    parser.add_argument("--gold", type=Path)
    parser.add_argument("--run", type=Path)
    options = parser.parse_args()
    if options.scorer and not (options.gold and options.run):
        parser.error("--scorer requires --gold and --run")
    print(run_benchmarks(options), end="")
