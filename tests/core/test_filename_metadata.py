"""Tests of `checkthat.core.filename_metadata`."""

from pathlib import PurePath

import pytest

from checkthat.core.filename_metadata import infer_language, infer_languages, infer_part


@pytest.mark.parametrize(
    ("names", "languages"),
    [
        ("PT-Lab/run.txt", "und"),
        ("GE-Lab_en.txt GE-Lab_pt.txt", "en pt"),
        ("ge-lab_en_run.txt ge-lab_pt_run.txt", "en pt"),
        ("IT-Team/en.txt IT-Team/sl/run.txt", "en sl"),
        ("run_en/out.txt run_pt/out.txt", "en pt"),
        ("PT-Lab.txt", "und"),
        ("It-Lab.txt", "und"),
        ("team_pt-BR.txt team_pt-PT.txt", "pt-BR pt-PT"),
        ("zh-Hant.txt ckb.txt xmf.txt old.txt", "zh-Hant ckb xmf und"),
    ],
)
def test_infer_languages_ignores_team_names(names, languages):
    assert infer_languages(list(map(PurePath, names.split()))) == languages.split()


@pytest.mark.parametrize(
    ("path", "language"),
    [
        ("ge.txt", "de"),
        ("ka.txt", "ka"),
        ("team_run1_PT.txt", "pt"),
        ("gr/dev-labels-subtask-1.txt", "el"),
        ("Arabic/run.txt", "ar"),
        ("my_run.txt", "und"),
        ("en_to_fr.txt", "und"),
    ],
)
def test_infer_language_from_path_returns_tag(path, language):
    assert infer_language(PurePath(path)) == language


@pytest.mark.parametrize("path", ["SI", "si.txt", "team_SI.txt", "SI/run.txt", "sl.txt"])
def test_infer_language_with_task_codes_maps_si_to_slovene(path):
    assert infer_language(PurePath(path), {"si": "sl"}) == "sl"


@pytest.mark.parametrize(
    ("path", "part"),
    [
        ("trainingSet.csv", "train"),
        ("valid_en.tsv", "dev"),
        ("dev_test_en.tsv", "dev"),
        ("testset.jsonl", "test"),
        ("train_test.csv", None),
        ("protest.csv", None),
    ],
)
def test_infer_part_from_stem_returns_part(path, part):
    assert infer_part(PurePath(path)) == part
