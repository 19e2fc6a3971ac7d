"""The standings of all teams under the ranking rule, as the JSON of `leaderboard`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from checkthat.competition.ranking import (
    JudgedUpload,
    RunReader,
    accept_upload,
    compute_ranks,
    evaluate_upload,
    select_upload,
)
from checkthat.competition.reference_data import reduce_reference
from checkthat.competition.significance import MEAN_KEY, build_rankings
from checkthat.competition.teams import Upload, UploadsByTeam
from checkthat.core.errors import CheckThatError, format_list
from checkthat.scoring.evaluation import evaluate
from checkthat.scoring.metrics.registry import METRICS
from checkthat.submission.reference import Reference

type Record = dict[str, Any]

_MIN_METRIC_INFLATION = 0.01


class Standings:
    """The uploads of `teams` and `baselines`, judged and scored against `reference`.

    `counted` has the upload that counts for each team with an accepted one, and `evaluations` and
    `scores` have its counts and their JSON. `reader` parses the files of an upload.
    """

    def __init__(
        self,
        teams: UploadsByTeam,
        baselines: UploadsByTeam,
        reference: Reference,
        reader: RunReader,
    ) -> None:
        self.reference = reduce_reference(reference)
        self.baselines = [_get_baseline_name(name, teams) for name in baselines]
        self.uploads = {**teams, **dict(zip(self.baselines, baselines.values(), strict=True))}
        self.judged_uploads = {
            team: [_judge_upload(upload, self.reference, reader) for upload in uploads]
            for team, uploads in self.uploads.items()
        }
        self.counted: dict[str, JudgedUpload] = {}
        self.evaluations = {}
        for team, judged_uploads in self.judged_uploads.items():
            upload = select_upload(judged_uploads)
            if upload and upload.runs is not None:
                self.counted[team] = upload
                self.evaluations[team] = evaluate_upload(upload.runs, self.reference)
        self.scores = {team: evaluation.to_json() for team, evaluation in self.evaluations.items()}

    def get_ranking_scores(self, language: str) -> dict[str, float]:
        """Return the score of each team with a run in `language`, or its mean for `MEAN_KEY`."""
        if language == MEAN_KEY:
            return {team: scores["mean"]["f1"] for team, scores in self.scores.items()}
        return {
            team: entry["f1"]
            for team, scores in self.scores.items()
            if (entry := scores["by_language"].get(language)) and not entry["missing"]
        }

    def to_json(self, draws: int | None, seed: int) -> Record:
        """Return the rankings with their tests, and the fate of every upload."""
        task = self.reference.task
        scores = {key: self.get_ranking_scores(key) for key in [*self.reference.gold, MEAN_KEY]}
        by_language = build_rankings(
            scores, self.evaluations, self.baselines, draws=draws, seed=seed
        )
        overall = list(map(self._build_overall_record, by_language.pop(MEAN_KEY)))
        self._add_corrected_scores(by_language)
        uploads, runs = self._describe_uploads()
        return {
            "task": task.name,
            "metric": task.metric,
            "ranked_by": task.ranked_by,
            "signature": f"{evaluate(self.reference.gold, {}).signature}|seed:{seed}",
            "by_language": by_language,
            "overall": overall,
            "refused": [
                {"team": team, "run": upload.name, "reason": upload.rejection_reason}
                for team, judged_uploads in self.judged_uploads.items()
                for upload in judged_uploads
                if upload.rejection_reason
            ],
            "uploads": uploads,
            "runs": runs,
            "best_by_label": _find_best_by_label(
                {team: scores for team, scores in self.scores.items() if team not in self.baselines}
            ),
        }

    def compare_with(self, previous: Standings) -> dict[str, list[Record]]:
        """Return how each score and rank moved since `previous`, by language and for the mean."""
        languages = sorted({*self.reference.gold, *previous.reference.gold})
        changes = {}
        for language in [MEAN_KEY, *languages] if len(languages) > 1 else languages:
            scores, ranks = self._get_scores_and_ranks(language)
            previous_scores, previous_ranks = previous._get_scores_and_ranks(language)
            changes[language] = [
                {
                    "team": team,
                    "previous_rank": previous_ranks.get(team),
                    "rank": ranks.get(team),
                    "previous_f1": previous_scores.get(team),
                    "f1": scores.get(team),
                    "baseline": team in self.baselines,
                }
                for team in sorted(
                    {*scores, *previous_scores}, key=lambda team: (-scores.get(team, -1), team)
                )
            ]
        return changes

    def _get_scores_and_ranks(self, language: str) -> tuple[dict[str, float], dict[str, int]]:
        scores = self.get_ranking_scores(language)
        team_scores = {team: f1 for team, f1 in scores.items() if team not in self.baselines}
        return scores, compute_ranks(team_scores)

    def _build_overall_record(self, ranking_record: Record) -> Record:
        team = ranking_record["team"]
        return {key: value for key, value in ranking_record.items() if key != "f1"} | {
            "mean_f1": ranking_record["f1"],
            "pooled_f1": self.scores[team]["f1"],
            "missing": list(self.evaluations[team].missing_languages),
            "run": self.counted[team].name,
        }

    def _add_corrected_scores(self, rankings: Mapping[str, Sequence[Record]]) -> None:
        """Mark the runs whose F1 is lower under the corrected metric."""
        corrected_metric = METRICS[self.reference.task.metric].corrected_metric
        if corrected_metric is None:
            return
        metric = replace(corrected_metric, enumerates_pairs=False)
        corrected = {team: counts.recount(metric) for team, counts in self.evaluations.items()}
        for language, ranking in rankings.items():
            for record in ranking:
                record["sound_f1"] = corrected[record["team"]].compute_scores(language)["f1"]
                record["gains_from_pieces"] = (
                    record["f1"] - record["sound_f1"] > _MIN_METRIC_INFLATION
                )

    def _describe_uploads(self) -> tuple[list[Record], list[Record]]:
        """Return a record for each upload, and one for each language of a team's several."""
        upload_records, run_records = [], []
        for team, judged_uploads in self.judged_uploads.items():
            for upload, judged in zip(self.uploads[team], judged_uploads, strict=True):
                is_counted = judged is self.counted.get(team)
                scores = self.scores[team] if is_counted else None
                if judged.runs is not None and not is_counted:
                    scores = evaluate_upload(judged.runs, self.reference).to_json()
                upload_records.append(
                    {
                        "team": team,
                        "run": upload.name,
                        "date": upload.date,
                        "status": _get_status(judged, is_counted),
                        "mean_f1": scores["mean"]["f1"] if scores else None,
                    }
                )
                if scores is None or len(judged_uploads) == 1:
                    continue
                role = "primary" if judged.is_primary else "last"
                run_records += [
                    {
                        "team": team,
                        "language": language,
                        "run": upload.name,
                        "f1": entry["f1"],
                        "counts_as": role if is_counted else "",
                    }
                    for language, entry in scores["by_language"].items()
                    if not entry["missing"]
                ]
        return upload_records, run_records


def _get_baseline_name(name: str, teams: UploadsByTeam) -> str:
    """Return a display name for baseline `name` that none of `teams` has."""
    if not name.casefold().startswith("baseline"):
        name = f"baseline {name}"
    return f"{name} (organisers)" if name in teams else name


def _get_status(upload: JudgedUpload, is_counted: bool) -> str:
    if is_counted:
        return "counted"
    if upload.is_late:
        return "late"
    return "refused" if upload.rejection_reason else "superseded"


def _judge_upload(upload: Upload, reference: Reference, reader: RunReader) -> JudgedUpload:
    judged = JudgedUpload(upload.name, is_primary=upload.is_primary, is_late=upload.is_late)
    try:
        with upload.open_paths() as paths:
            runs = accept_upload(paths, reference, reader=reader, log_warnings=False)
    except CheckThatError as error:
        # With several diagnostics, the first line is their count.
        return judged._replace(rejection_reason=" ".join(str(error).splitlines()[:2]))
    return judged._replace(runs=runs)


def _find_best_by_label(scores_by_team: Mapping[str, Mapping[str, Any]]) -> dict[str, Record]:
    """Return each label's highest F1 of any team: pooled, and in each language with its gold."""
    if not scores_by_team:
        return {}
    best_by_label = {}
    for label, label_entry in next(iter(scores_by_team.values()))["by_label"].items():
        f1_by_team = {}
        by_language: dict[str, float] = {}
        for team, scores in scores_by_team.items():
            f1_by_team[team] = scores["by_label"][label]["f1"]
            for language, language_scores in scores["by_language"].items():
                entry = language_scores["by_label"][label]
                if entry["support"]:
                    by_language[language] = max(by_language.get(language, 0.0), entry["f1"])
        best_f1 = max(f1_by_team.values())
        best_by_label[label] = {
            "f1": best_f1,
            "team": format_list([team for team, f1 in f1_by_team.items() if f1 == best_f1 > 0], 2),
            "support": label_entry["support"],
            "by_language": by_language,
        }
    return best_by_label
