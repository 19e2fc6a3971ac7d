"""Tests of `checkthat leaderboard`."""

import shutil
from pathlib import Path

import pytest
from edition import (
    PHASES,
    TASK,
    format_doubt_rows,
    format_gold_rows,
    make_corpus,
    make_submission_name,
    make_zip,
)
from helpers import format_tsv_rows, write_file, write_jsonl

ENGLISH_GOLD, PORTUGUESE_GOLD = format_doubt_rows(40), format_doubt_rows(10, 100)
INVALID_ROW = format_tsv_rows("100 Dout 0 10")


@pytest.fixture
def leaderboard(cli):
    """Runs `leaderboard` on `gold`, which is bilingual at first, and returns its JSON."""
    write_file("gold/en.txt", ENGLISH_GOLD)
    write_file("gold/pt.txt", PORTUGUESE_GOLD)

    def run_leaderboard(*options, gold="gold", teams="teams"):
        return cli("leaderboard", gold, teams, *options, "--format", "json").json

    return run_leaderboard


@pytest.fixture
def teams(leaderboard):
    write_file("teams/ace/en.txt", ENGLISH_GOLD)
    write_file(
        "teams/close.zip", make_zip({"en.txt": format_doubt_rows(39), "pt.txt": PORTUGUESE_GOLD})
    )
    write_file("teams/far/en.txt", "\ufeff" + format_doubt_rows(10))
    write_file("teams/.DS_Store", b"\xff")


def get_mean_scores(report):
    return {record["team"]: record["mean_f1"] for record in report["overall"]}


def get_reasons(report):
    return {record["team"]: record["reason"] for record in report["refused"]}


def write_download(submissions, path="bulk_submissions.zip"):
    """Write a bulk download. `submissions` maps filenames to their number of correct rows."""
    files = {
        name: make_zip({"en.txt": format_doubt_rows(row_count)})
        for name, row_count in submissions.items()
    }
    write_file("edition.toml", f'base = "spans"\n{PHASES}')
    return write_file(path, make_zip(files))


def test_leaderboard_ranks_by_mean_over_languages(leaderboard, teams):
    report = leaderboard()
    assert [record["team"] for record in report["overall"]] == ["close", "ace", "far"]
    assert get_mean_scores(report) == pytest.approx({"close": 157 / 158, "ace": 0.5, "far": 0.2})
    assert [
        (record["rank"], record["team"], record["significant"])
        for record in report["by_language"]["en"]
    ] == [(1, "ace", False), (2, "close", True), (3, "far", None)]
    assert [record["team"] for record in report["by_language"]["pt"]] == ["close"]


def test_leaderboard_invalid_file_refuses_whole_upload(leaderboard, teams):
    write_file("teams/ace/pt.txt", INVALID_ROW)
    write_file("teams/broken.zip", "no zip")
    report = leaderboard()
    assert list(get_mean_scores(report)) == ["close", "far"]
    assert list(get_reasons(report)) == ["ace", "broken"]
    assert "Dout" in get_reasons(report)["ace"]


def test_leaderboard_two_files_of_one_language_refuse_upload(leaderboard, teams):
    write_file("teams/ace/english.txt", ENGLISH_GOLD)
    assert "english.txt" in get_reasons(leaderboard())["ace"]


def test_leaderboard_strict_task_refuses_nonstandard_run(leaderboard, teams):
    task_path = write_file("strict.toml", 'base = "spans"\nstrict = true')
    assert list(get_reasons(leaderboard("--task", task_path))) == ["far"]


def test_leaderboard_lenient_counts_invalid_row_as_wrong(leaderboard):
    write_file("teams/ace/pt.txt", PORTUGUESE_GOLD + INVALID_ROW)
    assert leaderboard("--lenient")["by_language"]["pt"][0]["f1"] == pytest.approx(20 / 21)


def test_leaderboard_pooled_file_with_unknown_articles_is_refused(leaderboard):
    write_file("teams/pooled.txt", ENGLISH_GOLD + PORTUGUESE_GOLD + format_doubt_rows(50, 777))
    assert "code: language" in get_reasons(leaderboard())["pooled"]


@pytest.mark.parametrize("run_name", ["en.txt", "predictions.txt"])
def test_leaderboard_system_description_is_ignored(leaderboard, run_name):
    upload = {run_name: ENGLISH_GOLD, "system_description.txt": "We fine-tuned an encoder."}
    write_file("teams/ace.zip", make_zip(upload))
    report = leaderboard(gold="gold/en.txt")
    assert report["refused"] == []
    assert get_mean_scores(report) == {"ace": 1}


@pytest.mark.parametrize(
    ("output_format", "markup"),
    [("html", "<script>"), ("table", "\x1b"), ("latex", "_%&"), ("csv", ",=1+1")],
)
def test_leaderboard_markup_in_team_name_is_escaped(cli, leaderboard, output_format, markup):
    run = write_file("teams/=1+1 <script>[bold]\x1b[2J_%&.txt", "\ufeff" + format_doubt_rows(3))
    output = cli("leaderboard", "gold/en.txt", "teams", "--format", output_format).out
    assert "1+1" in output
    assert markup not in output
    assert "\x1b" not in cli("score", "gold", run).err


@pytest.mark.parametrize(
    ("names", "options", "counted_index"),
    [
        (("t/run2/en.txt", "t/run9/en.txt", "t/run10/en.txt"), (), 2),
        (("t/en_run1.txt", "t/en_primary.txt", "t/en_run3.txt"), (), 1),
        (("t/en_run1.txt", "t/en_run2.txt", "t/en_run3.txt"), ("--primary", "t/en_run2"), 1),
        (("t_run1.txt", "t_run2.txt", "t_run3.txt"), (), 2),
        (("t/a/en.txt", "t/b/en.txt", "t/primary/en.txt"), ("--primary", "t/b"), 1),
        (("t/a/en.txt", "t/b_primary/en.txt", "t/c_non-primary/en.txt"), (), 1),
    ],
)
def test_leaderboard_several_uploads_counts_primary_or_last(
    leaderboard, names, options, counted_index
):
    gold = write_file("en.txt", format_doubt_rows(4))
    for name, row_count in zip(names, (4, 2, 1), strict=True):
        write_file(f"teams/{name}", format_doubt_rows(row_count))
    report = leaderboard(*options, gold=gold)
    expected_f1 = pytest.approx((1, 2 / 3, 0.4)[counted_index])
    assert get_mean_scores(report) == {"t": expected_f1}
    assert [run["f1"] for run in report["runs"] if run["counts_as"]] == [expected_f1]


def test_leaderboard_unknown_primary_is_usage_error(cli, teams):
    assert cli("leaderboard", "gold", "teams", "--primary", "ace/none").code == 2


@pytest.mark.parametrize(
    "pattern", ["ace/{run}/{language}.txt", "ace/{language}_{run}.txt", "ace_{run}_{language}.txt"]
)
def test_leaderboard_last_upload_without_language_is_not_completed_from_earlier(
    leaderboard, pattern
):
    for run, language in [("run1", "en"), ("run1", "pt"), ("run2", "en")]:
        path = Path("teams", pattern.format(run=run, language=language))
        write_file(path, Path("gold", f"{language}.txt").read_bytes())
    report = leaderboard()
    assert get_mean_scores(report) == {"ace": 0.5}
    assert [upload["mean_f1"] for upload in report["uploads"]] == [1, 0.5]


def test_leaderboard_refused_last_upload_keeps_earlier_upload(leaderboard):
    write_file("teams/ace/1/en.txt", ENGLISH_GOLD)
    write_file("teams/ace/2/en.txt", INVALID_ROW)
    write_file("teams/ace/2/pt.txt", PORTUGUESE_GOLD)
    report = leaderboard()
    assert [upload["status"] for upload in report["uploads"]] == ["counted", "refused"]
    assert report["overall"][0]["missing"] == ["pt"]


def test_leaderboard_top_level_language_files_form_one_upload(leaderboard):
    write_file("teams/ace_en.txt", ENGLISH_GOLD)
    write_file("teams/ace_pt.txt", PORTUGUESE_GOLD)
    assert get_mean_scores(leaderboard()) == {"ace": 1}


def test_leaderboard_baselines_are_marked_and_unranked(cli, leaderboard):
    slogan = format_tsv_rows("1 Slogans 0 5")
    gold = write_file("en.txt", ENGLISH_GOLD + slogan)
    write_file("teams/ace.txt", format_doubt_rows(39))
    write_file("teams/Baseline Breakers.txt", format_doubt_rows(5))
    write_file("simple/all.txt", format_doubt_rows(30) + slogan)
    report = leaderboard("--baselines", "simple", gold=gold)
    assert [
        (record["rank"], record["team"], record["compared_with"], record["tied"])
        for record in report["by_language"]["en"]
    ] == [
        (1, "ace", "Baseline Breakers", False),
        (None, "baseline all", None, None),
        (2, "Baseline Breakers", None, None),
    ]
    best = report["best_by_label"]
    assert (best["Doubt"]["team"], best["Doubt"]["f1"]) == ("ace", pytest.approx(78 / 79))
    assert best["Slogans"]["f1"] == 0
    assert "baseline all*" in cli("leaderboard", gold, "teams", "--baselines", "simple").out


def test_leaderboard_overview_keeps_language_that_nobody_sent(cli, leaderboard):
    write_file("teams/ace/en.txt", ENGLISH_GOLD)
    output = cli("leaderboard", "gold", "teams", "--table", "overview", "--format", "markdown").out
    header, _, row = [line for line in output.splitlines() if line.startswith("|")]
    assert "pt" in header
    assert "0.000" in row


def test_leaderboard_ranking_table_states_significance(cli, teams):
    output = cli("leaderboard", "gold", "teams", "--table", "ranking en", "--format", "csv").out
    rows = {team: line for line in output.splitlines() for team in ("close", "far") if team in line}
    assert "not significant" in rows["close"]
    assert "significantly below" in rows["far"]


@pytest.mark.parametrize("layout", ["zip", "unpacked", "directory of downloads"])
def test_leaderboard_bulk_download_counts_last_upload_of_phase_before_deadline(leaderboard, layout):
    download = write_download(
        {
            make_submission_name(8, "ace_lab", "2020-03-31", phase_id=31): 40,
            make_submission_name(99, "ace_lab", "2020-04-10"): 40,
            make_submission_name(100, "ace_lab", "2020-04-10"): 10,
            make_submission_name(101, "ace_lab", "2020-04-11"): 40,
            make_submission_name(90, "primary-2").removeprefix("sub_"): 40,
            make_submission_name(9, "dev_only", "2020-02-01", phase_id=31): 40,
        },
        "downloads/bulk_submissions (1).zip",
    )
    shutil.unpack_archive(download, "unpacked")
    path = {"zip": download, "unpacked": "unpacked"}.get(layout, "downloads")
    report = leaderboard("--task", "edition.toml", gold="gold/en.txt", teams=path)
    assert get_mean_scores(report) == pytest.approx({"primary-2": 1, "ace_lab": 0.4})
    assert [(upload["run"], upload["status"]) for upload in report["uploads"]] == [
        ("99", "superseded"),
        ("100", "counted"),
        ("101", "late"),
        ("90", "counted"),
    ]


@pytest.mark.parametrize(
    ("options", "expected_run"),
    [
        ((), "3"),
        (("--phase", "Development"), "1"),
        (("--part", "dev"), "1"),
        (("--phase", "31"), "1"),
        (("--deadline", "2020-04-04"), "2"),
        (("--primary", "ace/2"), "2"),
    ],
)
def test_leaderboard_bulk_download_options_select_upload(leaderboard, options, expected_run):
    download = write_download(
        {
            make_submission_name(1, "ace", "2020-03-01", phase_id=31): 1,
            make_submission_name(2, "ace", "2020-04-04"): 2,
            make_submission_name(3, "ace", "2020-04-05"): 3,
        }
    )
    report = leaderboard("--task", "edition.toml", *options, teams=download)
    assert [record["run"] for record in report["overall"]] == [expected_run]


@pytest.mark.parametrize(
    ("extra_name", "options", "expected_code", "expected_value"),
    [
        (make_submission_name(2, "ace", phase_id=33), (), 2, "33"),
        (make_submission_name(2, "ace"), ("--phase", "77"), 2, "77"),
        (make_submission_name(2, "ace"), ("--deadline", "April"), 2, "April"),
        ("failed.txt", (), 1, "failed.txt"),
        (make_submission_name(2, "ace").replace("sub_", "sco_res_"), (), 1, "sco_res_2"),
        (make_submission_name(2, "ace", "2020-13-01"), (), 1, "2020-13-01"),
    ],
)
def test_leaderboard_ambiguous_or_incomplete_download_is_refused(
    cli, leaderboard, extra_name, options, expected_code, expected_value
):
    download = write_download({make_submission_name(1, "ace"): 1, extra_name: 1})
    result = cli("leaderboard", "gold", download, *options)
    assert result.code == expected_code
    assert expected_value in result.err


def test_leaderboard_two_phases_on_one_part_need_phase_option(cli, leaderboard):
    download = write_download(
        {make_submission_name(1, "ace"): 1, make_submission_name(2, "ace", "2020-05-01", 33): 2}
    )
    post_phase = '[[phases]]\nname = "Post"\npart = "test"\n'
    task = "--task", write_file("edition.toml", f'base = "spans"\n{PHASES}{post_phase}')
    assert cli("leaderboard", "gold", download, *task).code == 2
    for phase, expected_run in [("Test", "1"), ("Post", "2")]:
        report = leaderboard(*task, "--phase", phase, teams=download)
        assert [record["run"] for record in report["overall"]] == [expected_run]


def test_leaderboard_no_accepted_upload_lists_refusals(cli, leaderboard):
    write_file("teams/ace/pt.txt", INVALID_ROW)
    result = cli("leaderboard", "gold", "teams")
    assert result.code == 0
    assert "Dout" in result.out


def test_leaderboard_refused_submission_is_named_by_id(leaderboard):
    upload = make_zip({"en.txt": INVALID_ROW})
    download = write_file("all.zip", make_zip({make_submission_name(7, "ace"): upload}))
    assert get_reasons(leaderboard(teams=download))["ace"].startswith("submission 7/en.txt:1")


def test_leaderboard_previous_gold_shows_effect_of_withdrawal(leaderboard):
    test_records = make_corpus()[13:]
    gold = write_jsonl("gold.jsonl", make_corpus())
    write_file("teams/ace.txt", format_gold_rows(test_records[:2]))
    write_file("teams/bee.txt", format_gold_rows(test_records).split("\n", 1)[1])
    task_path = write_file("edition.toml", f"withdrawn = [15]\n{TASK}")
    report = leaderboard("--task", task_path, "--previous-gold", gold, gold=gold)
    keys = ("team", "previous_rank", "rank", "previous_f1", "f1")
    assert [[record[key] for key in keys] for record in report["changes"]["en"]] == [
        ["ace", 2, 1, pytest.approx(12 / 15), 1],
        ["bee", 1, 2, pytest.approx(16 / 17), pytest.approx(10 / 11)],
    ]


def test_leaderboard_previous_gold_shows_effect_of_relabelling(cli, leaderboard):
    write_file("teams/ace/en.txt", ENGLISH_GOLD)
    write_file("teams/bee/pt.txt", PORTUGUESE_GOLD)
    shutil.copytree("gold", "previous")
    write_file("gold/en.txt", ENGLISH_GOLD.replace("Doubt", "Slogans", 20))
    changes = leaderboard("--previous-gold", "previous")["changes"]
    assert [
        (record["team"], record["previous_rank"], record["rank"]) for record in changes["mean"]
    ] == [("bee", 1, 1), ("ace", 1, 2)]
    assert [(record["previous_f1"], record["f1"]) for record in changes["en"]] == [(1, 0.5)]
    options = ("--previous-gold", "previous", "--table", "changes")
    assert "-0.2500" in cli("leaderboard", "gold", "teams", *options).out


@pytest.mark.parametrize("withdrawn", ["[13, 155]", "{ en = [13], fr = [155] }"])
@pytest.mark.parametrize("arguments", [("leaderboard", "teams"), ("release", "-o", "release")])
def test_withdrawn_id_that_gold_lacks_is_reported(cli, arguments, withdrawn):
    write_file("task.toml", f"withdrawn = {withdrawn}\n{TASK}")
    write_file("teams/ace/en.txt", format_gold_rows(make_corpus()[13:]))
    gold = write_jsonl("gold.jsonl", make_corpus())
    result = cli(arguments[0], gold, *arguments[1:], "--task", "task.toml")
    assert result.code == 0
    assert "155 (code: unknown-withdrawn)" in result.err
    assert "13" not in result.err


def test_leaderboard_tie_for_first_rank_is_named_in_title(cli):
    gold = write_file("en.txt", ENGLISH_GOLD)
    for team in ("ace", "two"):
        write_file(f"teams/{team}/en.txt", ENGLISH_GOLD)
    assert "tied for first are ace, two" in " ".join(cli("leaderboard", gold, "teams").out.split())
