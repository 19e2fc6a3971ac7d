"""Constants and helper functions that several test modules share."""

import json
import subprocess
import sys
from pathlib import Path

import checkthat
from checkthat.core.tasks import SPANS
from checkthat.models.build import train_model
from checkthat.models.registry import load_recipe

REPOSITORY_ROOT = Path(__file__).parents[1]
SCORER_CASES = REPOSITORY_ROOT / "scorers" / "cases"
EXPECTED_SCORES = json.loads((SCORER_CASES / "expected.json").read_text())
SAMPLE_PATH = Path(checkthat.__file__).parent / "workflows" / "sample.jsonl"
JSON = "--format", "json"
LEXICON = "--recipe", "lexicon"
MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TINY_SETTINGS = {
    "epochs": 2,
    "learning_rate": 5e-3,
    "head_learning_rate": 2e-2,
    "freeze_embeddings": False,
    "dropout": False,
    "precision": "fp32",
}


def build_set_options(**settings):
    """Return `--set` options for a short training run of the tiny encoder."""
    return [f"--set={key}={value}" for key, value in (TINY_SETTINGS | settings).items()]


def load_articles(paths, task, parts=(None,), languages=None, gold=True):
    """Return the articles of `parts[0]`; with `gold`, only the labelled ones."""
    corpus = checkthat.Corpus.read(
        list(map(Path, paths)), task=task, languages=languages, gold=gold
    )
    articles = corpus.select(part=parts[0])
    return [article for article in articles if article.gold is not None or not gold]


def train_overfitted_model(output_directory, encoder, **settings):
    """Train and tune a tagger on the same few articles, and return `output_directory`."""
    articles = load_articles([SAMPLE_PATH], SPANS, languages=["en"])
    settings = TINY_SETTINGS | {"encoder": str(encoder), "epochs": 120, "int8": False} | settings
    train_model(articles, articles, SPANS, load_recipe("cpu", SPANS, settings), output_directory)
    return output_directory


def write_file(path, content):
    """Write the text or bytes `content` unchanged, and return `path`."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def format_tsv_rows(*lines):
    """Return tab-separated rows for `lines` whose cells are separated by spaces."""
    return "".join(line.replace(" ", "\t") + "\n" for line in lines)


def write_jsonl(path, records):
    return write_file(path, "".join(json.dumps(record) + "\n" for record in records))


def read_records(path=SAMPLE_PATH):
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]


def write_semeval_corpus(root):
    """Write the sample in the SemEval-2023 layout: en and ge with gold, and bg as test data."""
    root = Path(root)
    for index, record in enumerate(read_records()):
        code = {"en": "en", "de": "ge", "bg": "bg"}.get(record["language"])
        if not code:
            continue
        part = "dev" if index % 4 == 3 else "train"
        if code == "bg":
            part = "test"
        directory, filename = root / "data" / code, f"article{record['id']}.txt"
        for subtask in (1, 2, 3):
            write_file(directory / f"{part}-articles-subtask-{subtask}" / filename, record["text"])
        write_file(directory / f"{part}-articles-subtask-3" / f"._{filename}", b"\x00\x05\x16\xff")
        if part != "test":
            append_semeval_gold(directory, part, record)
    return root


def append_semeval_gold(directory, part, record):
    """Append the spans of `record`, and labels derived from it, to the gold files of `part`."""
    article_id, spans = record["id"], record["labels"]
    span_rows = [
        f"{article_id} {span['technique']} {span['start']} {span['end']}" for span in spans
    ]
    span_path = f"{part}-labels-subtask-3-spans/article{article_id}-labels-subtask-3.txt"
    write_file(directory / span_path, format_tsv_rows(*span_rows))
    has_question = "?" in record["text"]
    cells_by_subtask = {
        1: ["opinion" if has_question else "reporting"],
        2: ["Political,Economic" if has_question else "Morality"],
        3: ["1 ", "3 " + ",".join(sorted({span["technique"] for span in spans}))],
    }
    for subtask, row_cells in cells_by_subtask.items():
        with (directory / f"{part}-labels-subtask-{subtask}.txt").open("ab") as file:
            file.write(format_tsv_rows(*(f"{article_id} {cells}" for cells in row_cells)).encode())


def write_rows(path, *rows):
    """Write space-separated `rows` to `path` as TSV, and return the path."""
    return write_file(path, format_tsv_rows(*rows))


def read_card_json(model_directory):
    """Return the parsed `model.json` of `model_directory`."""
    return json.loads(Path(model_directory, "model.json").read_text())


def run_baseline_script(filename, *arguments):
    """Run a script of `baselines/`, and return the completed process."""
    command = [sys.executable, REPOSITORY_ROOT / "baselines" / filename, *arguments]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process


def make_lies_records(ids, text="Such lies", **columns):
    """Return English corpus records in which the word at 5-9, `lies`, is a Doubt span."""
    span = {"start": 5, "end": 9, "technique": "Doubt"}
    return [
        {"id": str(article_id), "language": "en", "text": f"{text} {article_id}", "labels": [span]}
        | columns
        for article_id in ids
    ]
