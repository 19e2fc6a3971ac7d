"""A small invented edition, and a fake Codabench that runs its bundle."""

import io
import json
import random
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import yaml

TASK_WITHOUT_PHASES = """\
name = "persuasion2028"
unit = "span"
metric = "checkthat2024"
max_bytes = 1_000_000
labels = ["Smear", "Doubt", "Hype"]
"""
PHASES = """
[[phases]]
name = "Development"
part = "dev"
start = 2020-01-10
uploads_per_day = 20

[[phases]]
name = "Test"
part = "test"
start = 2020-04-01
end = 2020-04-10
"""
TASK = TASK_WITHOUT_PHASES + PHASES
PHRASES = {"Smear": "vile crook", "Doubt": "so they claim", "Hype": "best ever"}


def make_filler(seed, word_count=30):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("aeioubdgklmn", k=5)) for _ in range(word_count))


def make_article(number, part=None, language="en"):
    """Return a record with one span of each label in `PHRASES`."""
    text, spans = "", []
    for label, phrase in PHRASES.items():
        text += f"{make_filler(f'{number}{label}', 10)} "
        spans.append({"start": len(text), "end": len(text + phrase), "technique": label})
        text += f"{phrase}.\n"
    record = {"id": str(number), "language": language, "text": text, "labels": spans}
    return record | ({"part": part} if part else {})


def make_corpus():
    """Return English articles: 0 to 9 for train, 10 to 12 for dev, and 13 to 15 for test."""
    parts = ["train"] * 10 + ["dev"] * 3 + ["test"] * 3
    return [make_article(number, part) for number, part in enumerate(parts)]


def format_gold_rows(records, labels=tuple(PHRASES)):
    """Return the spans of `records` that have one of `labels`, as a run."""
    return "".join(
        f"{record['id']}\t{span['technique']}\t{span['start']}\t{span['end']}\n"
        for record in records
        for span in record["labels"]
        if span["technique"] in labels
    )


def format_doubt_rows(count, first_id=0):
    """Return one `Doubt` span in each of `count` consecutive articles."""
    return "".join(f"{first_id + index}\tDoubt\t0\t10\n" for index in range(count))


def make_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def make_submission_name(submission_id, team, date="2020-04-05", phase_id=32):
    """Return a filename as in Codabench's bulk download, which has minutes but no hours."""
    minute = 59 - submission_id % 60
    return f"sub_{submission_id}_{team}_PhaseId{phase_id}_{date}_{minute:02}-07_run.zip"


def run_bare_python(*arguments):
    """Run Python without any installed package."""
    command = [sys.executable, "-S", "-E", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


class Codabench:
    """An unpacked bundle, laid out for each submission as a compute worker does."""

    def __init__(self, bundle_path="competition.zip"):
        self.directory = Path("codabench")
        self.output_directory = self.directory / "output"
        shutil.rmtree(self.directory, ignore_errors=True)
        shutil.unpack_archive(bundle_path, self.directory / "bundle")
        self.competition = yaml.safe_load(self.read_bundle_file("competition.yaml"))

    def read_bundle_file(self, name):
        return (self.directory / "bundle" / name).read_bytes()

    def stage_submission(self, upload_zip, phase_index=0):
        """Unpack `upload_zip` beside the phase's reference data, and return their directory."""
        input_directory = self.directory / "input"
        for directory in (input_directory, self.output_directory):
            shutil.rmtree(directory, ignore_errors=True)
        task = self.competition["tasks"][self.competition["phases"][phase_index]["tasks"][0]]
        shutil.copytree(self.directory / "bundle" / task["reference_data"], input_directory / "ref")
        (input_directory / "res").mkdir()
        zipfile.ZipFile(io.BytesIO(upload_zip)).extractall(input_directory / "res")
        (input_directory / "res" / "metadata").write_text("description: null")
        return input_directory

    def submit(self, files, phase_index=0):
        """Run the scoring program on an upload of `files`, and return the completed process."""
        directories = {
            "$program": self.directory / "bundle" / "scoring_program",
            "$input": self.stage_submission(make_zip(files), phase_index),
            "$output": self.output_directory,
        }
        command = yaml.safe_load(self.read_bundle_file("scoring_program/metadata.yaml"))["command"]
        for variable, directory in directories.items():
            command = command.replace(variable, str(directory))
        return run_bare_python(*command.split()[1:])

    def read_scores(self):
        """Return all scores that the last submission wrote."""
        return json.loads((self.output_directory / "scores.json").read_text())

    def read_visible_scores(self):
        """Return the scores of the last submission that have a leaderboard column."""
        keys = [column["key"] for column in self.competition["leaderboards"][0]["columns"]]
        return {key: score for key, score in self.read_scores().items() if key in keys}
