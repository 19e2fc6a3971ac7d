"""Tests of `checkthat release`."""

import hashlib
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from edition import (
    TASK,
    TASK_WITHOUT_PHASES,
    format_gold_rows,
    make_article,
    make_corpus,
    make_filler,
    run_bare_python,
)
from helpers import read_records, write_file, write_jsonl

from checkthat import CheckThatError, Task
from checkthat.competition import starter_kit
from checkthat.competition.kit_checks import check_kit, read_kit
from checkthat.competition.kit_documents import serialize_task
from checkthat.competition.phases import get_phases
from checkthat.core.tasks import list_task_names

TEST_TEXT = make_article(15)["text"]
NAMES = "On 14 May 1987 mayor Kowalski met Brandt and Olsen in Gdansk about 3,400 jobs."
TRANSLATED = "Мэр Ковальский встретил господ Брандт и Олсен, город Гданьск, 14 мая 1987: 3400 мест."


@pytest.fixture
def release(cli):
    """Runs `release` on records, into `out`."""

    def run_release(records, *options, task=TASK_WITHOUT_PHASES, output="out"):
        gold, task_path = write_jsonl("gold.jsonl", records), write_file("edition.toml", task)
        return cli("release", gold, "--task", task_path, "-o", output, *options)

    return run_release


def make_lines(seed):
    word_counts = (3, 40, 9, 22, 2, 31, 12, 5, 50, 17)
    return "\n".join(make_filler(f"{seed}{count}", count) for count in word_counts)


def read_all_files(directory):
    return b"\n".join(path.read_bytes() for path in Path(directory).rglob("*") if path.is_file())


def list_labelled_ids(path):
    return [record["id"] for record in read_records(path) if "labels" in record]


@pytest.mark.parametrize(
    ("kind", "text", "leak"),
    [
        ("copy", TEST_TEXT, {"id": "15", "text": TEST_TEXT}),
        ("copy", TEST_TEXT, {"text": TEST_TEXT.upper().replace(".", " !")}),
        ("near copy", TEST_TEXT, {"text": "Update: " + TEST_TEXT.replace("vile", "big")}),
        ("near copy", TEST_TEXT, {"text": f"{make_filler(1, 200)} {TEST_TEXT}"}),
        ("translation", TEST_TEXT, {"language": "pl", "source": {"language": "en", "id": "15"}}),
        ("translation", TEST_TEXT, {"language": "pl", "source": "15"}),
        ("likely translation", NAMES, {"language": "ru", "text": TRANSLATED}),
        ("likely translation", make_lines("a"), {"language": "pl", "text": make_lines("b")}),
    ],
)
def test_release_leaked_test_article_is_rejected_or_dropped(release, kind, text, leak):
    records = [*make_corpus()[:15], {**make_article(15, "test"), "text": text, "labels": []}]
    records.append({**make_article(77, "train"), "labels": [], **leak})
    result = release(records)
    assert result.code == 1
    assert f"{kind} of test en 15" in result.err
    assert not Path("out").exists()
    (dropped,) = release(records, "--drop-leaks", "--format", "json").json["left_out"]
    assert dropped["kind"] == kind
    assert dropped["of_test_article"] == "en 15"
    assert len(read_records("out/train.jsonl")) == 10


def test_release_test_article_fragments_are_rejected(release):
    fragments = [
        {"id": f"p{index}", "text": line, "labels": [], "language": "en", "part": "train"}
        for index, line in enumerate(TEST_TEXT.splitlines())
    ]
    assert release(make_corpus() + fragments).err.count("piece of test en 15") == 3


def test_release_train_copy_of_dev_article_is_rejected_if_dev_is_scored(release):
    records = [*make_corpus(), {**make_article(10, "train"), "id": "77"}]
    assert "copy of dev en 10" in release(records, task=TASK).err
    assert release(records).code == 0


def test_release_record_without_part_is_rejected(release):
    result = release([*make_corpus(), make_article(77)])
    assert result.code == 1
    assert "77" in result.err


def test_release_corpus_without_parts_suggests_split(release):
    assert "split" in release([make_article(number) for number in range(5)]).err


def test_release_shared_footer_or_id_is_accepted(release):
    footer = make_filler("footer", 80)
    records = [{**record, "text": record["text"] + footer} for record in make_corpus()]
    records += [{**make_article(number + 50, "test"), "id": str(number)} for number in range(2)]
    records[-1]["text"] += footer
    assert release(records).code == 0


def test_release_extra_columns_are_omitted(release):
    result = release([{**record, "verdict": "SECRET"} for record in make_corpus()])
    assert "verdict" in result.out
    assert b"SECRET" not in read_all_files("out")


def test_release_open_cases_are_rejected_unless_withdrawn(release):
    records = make_corpus()
    records[15]["open_cases"] = "Hype at 0-5: 1 of 2 votes"
    result = release(records)
    assert result.code == 1
    assert "open-cases" in result.err
    assert release(records, task=f"withdrawn = [15]\n{TASK_WITHOUT_PHASES}").code == 0
    assert [record["id"] for record in read_records("out/test.jsonl")] == ["13", "14"]


@pytest.mark.parametrize(
    "name", ["gold/answers.txt", ".ipynb_checkpoints/gold.jsonl", ".gold.jsonl"]
)
@pytest.mark.parametrize("has_release", [False, True])
def test_release_foreign_file_in_output_is_rejected(release, name, has_release):
    if has_release:
        release(make_corpus())
    path = write_jsonl(Path("out", name), make_corpus())
    assert release(make_corpus(), "--force").code == 1
    assert path.exists()
    assert Path("out/train.jsonl").exists() == has_release


@pytest.mark.parametrize("update_checksums", [False, True])
def test_release_force_over_edited_file_is_rejected(release, update_checksums):
    release(make_corpus())
    train, checksums = Path("out/train.jsonl"), Path("out/SHA256SUMS")
    original = train.read_bytes()
    train.write_bytes(original + b"\n")
    if update_checksums:
        digests = [hashlib.sha256(data).hexdigest() for data in (original, original + b"\n")]
        checksums.write_text(checksums.read_text().replace(*digests))
    records = make_corpus()
    records[0]["part"] = "test"
    result = release(records, "--force")
    assert result.code == 1
    assert "modified-file" in result.err
    assert not list(Path("out").rglob("*.bak"))


def test_release_gold_left_in_test_records_is_caught_on_read_back(release, monkeypatch):
    monkeypatch.setattr(starter_kit, "remove_gold", list)
    assert "kit-leak" in release(make_corpus()).err
    assert not Path("out").exists()


def test_release_phases_writes_kit_without_own_gold_or_later_texts(release):
    kits = release(make_corpus(), "--format", "json", task=TASK).json["kits"]
    assert [(kit["path"], kit["texts"], kit["gold"]) for kit in kits] == [
        ("out/development", ["train", "dev"], ["train"]),
        ("out/test", ["train", "dev", "test"], ["train", "dev"]),
    ]
    assert list_labelled_ids("out/development/dev.jsonl") == []
    assert TEST_TEXT[:40].encode() not in read_all_files("out/development")
    assert list_labelled_ids("out/test/dev.jsonl") == ["10", "11", "12"]
    assert list_labelled_ids("out/test/test.jsonl") == []
    dev_run = write_file("en.txt", format_gold_rows(make_corpus()[10:13]))
    assert "f1" not in run_bare_python("out/development/scorer/score.py", "-p", dev_run).stdout
    assert "f1_en: 1.0" in run_bare_python("out/test/scorer/score.py", "-p", dev_run).stdout


def test_release_final_publishes_all_gold(release):
    report = release(make_corpus(), "--final", "--format", "json", task=TASK).json
    assert list_labelled_ids("out/test.jsonl") == ["13", "14", "15"]
    assert report["test_baselines"]["lexicon"]["en"] == 1  # each label has one fixed phrase
    process = run_bare_python("out/scorer/score.py", "-p", "out/gold/test", "--part", "test")
    assert "f1_en: 1.0" in process.stdout


def test_release_first_phase_needs_no_test_part(release):
    assert release(make_corpus()[:13], "--phase", "development", task=TASK).code == 0
    assert sorted(path.name for path in Path("out").glob("*.jsonl")) == ["dev.jsonl", "train.jsonl"]


def test_release_force_with_one_phase_removes_other_kits(release):
    release(make_corpus(), task=TASK)
    assert release(make_corpus(), "--phase", "Development", "--force", task=TASK).code == 0
    assert TEST_TEXT[:40].encode() not in read_all_files("out")


def test_release_zip_output_holds_one_kit(release):
    assert release(make_corpus(), task=TASK, output="kit.zip").code == 2
    assert release(make_corpus(), "--phase", "Test", task=TASK, output="kit.zip").code == 0
    with zipfile.ZipFile("kit.zip") as kit:
        lines = kit.read("SHA256SUMS").decode().splitlines()
        assert len(lines) == len(kit.namelist()) - 1
        for digest, name in (line.split("  ") for line in lines):
            assert hashlib.sha256(kit.read(name)).hexdigest() == digest


@pytest.mark.parametrize(
    "options", [("--phase", "Trial"), ("--phase", "Test", "--final"), ("--table", "typo")]
)
def test_release_invalid_option_writes_nothing(release, options):
    assert release(make_corpus(), *options, task=TASK).code == 2
    assert not Path("out").exists()


def test_kit_scorer_gold_option_scores_test_run(release):
    release(make_corpus())
    gold = write_file("gold/en.txt", format_gold_rows(make_corpus()[13:]))
    run = write_file("run/en.txt", format_gold_rows(make_corpus()[13:], ["Hype"]))
    process = run_bare_python("out/scorer/score.py", "-p", run, "-g", gold, "--part", "test")
    assert "f1_en: 0.50000" in process.stdout  # precision 1, recall 1/3
    assert not list(Path("out").rglob("*.pyc"))


@pytest.mark.parametrize("name", list_task_names())
def test_release_any_builtin_task_writes_usable_kit(cli, release, name):
    task, records = replace(Task.read(name), name="ours"), make_corpus()
    for index, record in enumerate(records):
        label, span = task.labels[index % 2 - 1], record.pop("labels")[0]
        record["labels" if task.unit == "span" else task.kind] = {
            "spans": [{**span, "technique": label}],
            "segments": [{"start": span["start"], "end": span["end"], "labels": [label]}],
            "paragraphs": {"1": [label]},
            "frames": [label],
            "genre": label,
        }[task.kind]
    baselines = release(records, "--format", "json", task=serialize_task(task)).json["baselines"]
    assert len(baselines) == 2
    assert not any(f'"{label}"' in Path("out/test.jsonl").read_text() for label in task.labels)
    kit, (plan,) = read_kit(Path("out")), starter_kit.plan_kits(get_phases(task))
    with pytest.raises(CheckThatError, match="kit-leak"):
        check_kit(kit | {"test.jsonl": kit["dev.jsonl"]}, plan, task, {})
    assert cli("validate", "out/templates/test", "--articles", "out").code == 0
    scores = cli("score", "out", "out/baselines/dev/random", "--format", "json").json
    assert scores["task"] == "ours"
    assert scores["f1"] == baselines["random"]["en"]
    assert "f1_en: 1.0" in run_bare_python("out/scorer/score.py", "-p", "out/gold/dev").stdout
