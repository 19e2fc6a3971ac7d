"""Tests of the task files in `examples/tasks`, on random runs, against scikit-learn."""

import json
import random
from pathlib import Path

import pytest
from helpers import REPOSITORY_ROOT, write_file, write_jsonl
from sklearn.metrics import accuracy_score, f1_score
from sklearn.preprocessing import MultiLabelBinarizer

import checkthat
from checkthat import Task

EXAMPLES_DIRECTORY = REPOSITORY_ROOT / "examples" / "tasks"
ARTICLE_COUNT = 30


def read_example(name):
    return Task.read(EXAMPLES_DIRECTORY / f"{name}.toml")


def write_table(path, rows, header=()):
    lines = ["\t".join(map(str, row)) + "\n" for row in (header, *rows) if row]
    return write_file(path, "".join(lines))


def draw_sides(draw_value):
    """Return the gold and the predicted values of all articles, from `draw_value(rng)`."""
    rng = random.Random(0)
    return [[draw_value(rng) for _ in range(ARTICLE_COUNT)] for _ in range(2)]


def binarize(sides):
    binarizer = MultiLabelBinarizer().fit([labels for side in sides for labels in side])
    return [binarizer.transform(side) for side in sides]


def assert_canonical_upload(run, task, **options):
    """Assert that `run` is valid without any diagnostic, and that rewriting keeps its rows."""
    assert checkthat.validate(run, task=task, fix="fixed.txt", **options)["problems"] == []
    rewritten_lines = Path("fixed.txt").read_text().splitlines()
    assert sorted(rewritten_lines) == sorted(run.read_text().splitlines())


@pytest.mark.parametrize(
    "path", sorted(EXAMPLES_DIRECTORY.glob("*.toml")), ids=lambda path: path.stem
)
def test_tasks_example_file_gives_valid_example_upload(cli, path):
    upload = write_file("run.txt", checkthat.tasks(path)["example"])
    assert checkthat.validate(upload, task=path).ok
    assert checkthat.score(upload, upload, task=path)["micro"]["f1"] == 1


def test_score_subjectivity_matches_macro_f1(cli):
    task, sides = read_example("subjectivity"), draw_sides(lambda rng: rng.choice(["OBJ", "SUBJ"]))
    gold_rows = [(f"Sentence {index}.", label, f"s{index}") for index, label in enumerate(sides[0])]
    gold = write_table("gold.tsv", gold_rows, ("sentence", "label", "sentence_id"))
    run_rows = [(f"s{index}", label) for index, label in enumerate(sides[1])]
    run = write_table("run.tsv", run_rows, ("sentence_id", "label"))
    expected = f1_score(*sides, average="macro")
    assert checkthat.score(gold, run, task=task)["f1"] == pytest.approx(expected)
    assert_canonical_upload(run, task)
    assert not checkthat.validate(write_table("headless.tsv", run_rows), task=task).ok


def test_score_binary_matches_f1_of_positive_class(cli):
    task, sides = read_example("binary"), draw_sides(lambda rng: int(rng.random() < 0.3))
    records = [
        {"id": index, "text": f"Text {index}.", "label": label}
        for index, label in enumerate(sides[0])
    ]
    gold, run = write_jsonl("gold.jsonl", records), write_table("run.txt", enumerate(sides[1]))
    assert checkthat.score(gold, run, task=task)["f1"] == pytest.approx(f1_score(*sides))
    assert_canonical_upload(run, task)


def test_score_araieval2023_detection_matches_micro_f1(cli):
    task = read_example("araieval2023-detection")
    sides = draw_sides(lambda rng: rng.choice(["true", "false"]))
    records = [
        {"id": index, "text": f"Text {index}.", "label": label}
        for index, label in enumerate(sides[0])
    ]
    run = write_table("run.tsv", enumerate(sides[1]), ("id", "label"))
    report = checkthat.score(write_jsonl("gold.jsonl", records), run, task=task)
    assert report["f1"] == pytest.approx(f1_score(*sides, average="micro"))
    assert_canonical_upload(run, task)


def test_score_araieval2023_detection_conflict_fails_with_official_f1(cli):
    gold = write_table("gold.tsv", [(1, "true"), (2, "true")], ("id", "label"))
    run = write_table("run.tsv", [(1, "false"), (2, "false"), (1, "true")], ("id", "label"))
    with pytest.raises(checkthat.CheckThatError, match=r"(?s)code: label-count.*0\.5000"):
        checkthat.score(gold, run, task=read_example("araieval2023-detection"))


def test_score_araieval2023_techniques_counts_no_technique_as_label(cli):
    task = read_example("araieval2023-techniques")
    sides = draw_sides(
        lambda rng: sorted(rng.sample(task.labels[:4], rng.randint(0, 2))) or ["no_technique"]
    )
    records = [
        {"id": index, "text": f"Text {index}.", "labels": labels}
        for index, labels in enumerate(sides[0])
    ]
    run = write_table("run.tsv", enumerate(map(",".join, sides[1])), ("id", "labels"))
    report = checkthat.score(write_jsonl("gold.jsonl", records), run, task=task)
    assert report["f1"] == pytest.approx(f1_score(*binarize(sides), average="micro"))
    assert_canonical_upload(run, task)


def test_score_entity_framing_matches_exact_match_and_main_role_accuracy(cli):
    task = read_example("entity-framing")

    def draw_roles(rng):
        main_role = rng.choice(list(task.groups))
        return main_role, *sorted(rng.sample(task.groups[main_role][:2], rng.randint(1, 2)))

    sides = draw_sides(draw_roles)
    gold, run = (
        write_table(
            path, [(f"a{index}.txt", "Ann", 4, 6, *roles) for index, roles in enumerate(side)]
        )
        for path, side in zip(("gold.txt", "run.txt"), sides, strict=True)
    )
    expected = accuracy_score(*binarize([[roles[1:] for roles in side] for side in sides]))
    assert checkthat.score(gold, run, task=task)["f1"] == pytest.approx(expected)
    expected = accuracy_score(*([roles[0] for roles in side] for side in sides))
    assert checkthat.score(gold, run, task=task, groups=True)["f1"] == pytest.approx(expected)
    records = [
        {"id": f"a{index}.txt", "text": "Ask Ann.", "segments": [{"start": 4, "end": 7}]}
        for index in range(ARTICLE_COUNT)
    ]
    assert_canonical_upload(run, task, articles=write_jsonl("articles.jsonl", records))


def test_score_narratives_matches_samples_f1_at_both_levels(cli):
    task = read_example("narratives")
    fine_sides = draw_sides(lambda rng: sorted(rng.sample(task.labels, rng.randint(1, 4))))
    coarse_sides = [
        [[label.rpartition(": ")[0] or label for label in labels] for labels in side]
        for side in fine_sides
    ]
    for path, coarse_side, fine_side in zip(
        ("gold.txt", "run.txt"), coarse_sides, fine_sides, strict=True
    ):
        cells = enumerate(zip(coarse_side, fine_side, strict=True))
        write_table(path, [(f"a{index}.txt", *map(";".join, levels)) for index, levels in cells])
    for groups, sides in ((False, fine_sides), (True, coarse_sides)):
        report = checkthat.score("gold.txt", "run.txt", task=task, groups=groups)
        assert report["f1"] == pytest.approx(f1_score(*binarize(sides), average="samples"))
    assert checkthat.validate("run.txt", task=task)["problems"] == []


def test_score_unlp_spans_matches_f1_over_characters(cli):
    task = read_example("unlp2025-spans")
    sides = draw_sides(
        lambda rng: [
            (start, start + rng.randint(1, 15))
            for start in sorted(rng.sample(range(0, 80, 20), rng.randint(0, 3)))
        ]
    )
    for path, side in zip(("gold.csv", "run.csv"), sides, strict=True):
        cells = (json.dumps(str(spans)) if spans else "[]" for spans in side)
        lines = [f"p{index},{cell}\n" for index, cell in enumerate(cells)]
        write_file(path, "id,trigger_words\n" + "".join(lines))
    vectors = [
        [
            any(start <= offset < end for start, end in spans)
            for spans in side
            for offset in range(80)
        ]
        for side in sides
    ]
    assert checkthat.score("gold.csv", "run.csv", task=task)["f1"] == pytest.approx(
        f1_score(*vectors)
    )
    assert_canonical_upload(Path("run.csv"), task)


@pytest.mark.parametrize("metric", ["labels", "exact-match", "document-f1"])
def test_compare_new_rankings_agree_with_score(cli, metric):
    task, sides = read_example("binary"), draw_sides(lambda rng: rng.randint(0, 1))
    gold, run = (
        write_table("gold.txt", enumerate(sides[0])),
        write_table("run.txt", enumerate(sides[1])),
    )
    expected = f1_score(*sides) if metric == "labels" else accuracy_score(*sides)
    report = checkthat.compare(gold, [run], task=task, metric=metric, draws=10)
    assert report["runs"][0]["f1"] == pytest.approx(expected)
