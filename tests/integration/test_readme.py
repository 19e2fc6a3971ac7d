"""The commands that the README shows."""

import re
import shlex
from pathlib import Path

import pytest
from helpers import REPOSITORY_ROOT, format_tsv_rows, read_records, write_file, write_semeval_corpus
from siblings import ARTICLE_NUMBERS_BY_PART, write_sibling_corpus


@pytest.mark.hub
def test_readme_commands_succeed(cli, monkeypatch):
    """The nox sessions cover the `pip` and `nox` lines; synthetic data replaces `git clone`."""
    write_semeval_corpus("checkthat24")
    spans = [
        f"{record['id']} {span['technique']} {span['start']} {span['end']}"
        for record in read_records()
        if record["language"] == "bg"
        for span in record["labels"]
    ]
    write_file("gold/bg.txt", format_tsv_rows(*spans))
    blocks = "".join(
        re.findall(r"```sh\n(.*?)```", (REPOSITORY_ROOT / "README.md").read_text("utf-8"), re.S)
    )
    commands = [shlex.split(line, comments=True) for line in re.split(r"\n|&&", blocks)]
    # SemEval-2021 published its test gold.
    monkeypatch.setitem(ARTICLE_NUMBERS_BY_PART, "test", range(250, 254))
    write_sibling_corpus("semeval2021-spans", "memes")
    executed = [(words[1], cli(*words[1:])) for words in commands if words[:1] == ["checkthat"]]
    assert [result.code for _, result in executed] == [0] * 7
    results = dict(reversed(executed))
    zero_shot_row = re.search(
        r"^bg .*?(\d\.\d+) .*?(\d\.\d+) .*?(\d\.\d+)", results["demo"].out, re.M
    )
    assert float(zero_shot_row[3]) > 0.2
    assert re.search("int8 is (enabled|disabled): held-out F1", results["train"].err)
    assert Path("upload/submission.zip").is_file()
