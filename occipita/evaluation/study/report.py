"""A study's output folder: tidy CSV files, each figure as SVG, and one page that holds them all."""

import base64
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from occipita.evaluation.page import ReportSection, page, table
from occipita.evaluation.study import analyses, plots, tables
from occipita.evaluation.study.names import DecoderSpec
from occipita.evaluation.study.runner import StudyOutcome
from occipita.evaluation.study.sources import SIMULATED
from occipita.evaluation.study.spec import Experiment
from occipita.evaluation.wording import escape_formula
from occipita.paradigm import IDLE

TABLES = ("results", "summary", "confusion", "snr", "anova", "pairs", "filters", "mmd")
FILES = ("report.html", "study.json", "figures", *(f"{name}.csv" for name in TABLES))
MATRICES = 3
PROTOCOLS = {
    "blocks": "Within each person, leaving one block out",
    "trials": "Within each person, leaving trials out",
    "shares": "Within each person, training on a share of the blocks",
    "person": "Calibrating on each person's first trials, with any pre-training on the others",
    "replay": "Continuous replay of each person's last recording, through the gate",
}
# A column's heading on the page, and its format.
COLUMNS = {
    "decoder": ("Decoder", "{}"),
    "other": ("Against", "{}"),
    "effect": ("Effect", "{}"),
    "window_s": ("Window, s", "{:g}"),
    "split": ("Training", "{}"),
    "timing": ("Windows", "{}"),
    "people": ("People", "{}"),
    "accuracy_pct": ("Accuracy, %", "{:.1f}"),
    "accuracy_sd": ("SD", "{:.1f}"),
    "worst_accuracy_pct": ("Worst person", "{:.1f}"),
    "hit_pct": ("Hit, %", "{:.1f}"),
    "worst_hit_pct": ("Worst person", "{:.1f}"),
    "wrong_pct": ("Wrong, %", "{:.1f}"),
    "response_s": ("Response, s", "{:.2f}"),
    "false_per_min": ("False a minute", "{:.2f}"),
    "idle_min": ("Idle, min", "{:.1f}"),
    "itr_bits_per_min": ("ITR, bit/min", "{:.1f}"),
    "difference": ("Difference", "{:+.1f}"),
    "F": ("F", "{:.2f}"),
    "df": ("df", "{:g}"),
    "error_df": ("Error df", "{:g}"),
    "t": ("t", "{:.2f}"),
    "p": ("p", "{:.2g}"),
    "p_bonferroni": ("Corrected p", "{:.2g}"),
    "wilcoxon_p_bonferroni": ("Wilcoxon, corrected", "{:.2g}"),
}


class Report:
    """A finished study's tables and notes. The figures are drawn when it is written."""

    def __init__(self, outcome: StudyOutcome) -> None:
        self._outcome, self._pools = outcome, tables.pools_of(outcome)
        self.results = tables.results_table(self._pools)
        self.summary = tables.summary_table(self.results)
        self.notes = tables.skipped_notes(self._pools)
        self.notes += [note for person in outcome.people for note in person.notes]
        self._tables = {
            "results": self.results,
            "summary": self.summary,
            "confusion": tables.confusion_table(self._pools, outcome.paradigm.classes),
            "snr": analyses.snr_table(outcome.people, outcome.paradigm),
            "anova": analyses.anova_table(self.results),
            "pairs": analyses.paired_table(self.results, outcome.study),
            "filters": tables.filter_table(self._pools),
            "mmd": tables.mmd_table(self._pools),
        }
        self._figures: dict[str, bytes] = {}

    def write(self, folder: Path) -> None:
        """Write `FILES` in `folder`, and remove an earlier study's tables and figures."""
        html = self._page()
        (folder / "figures").mkdir(parents=True, exist_ok=True)
        for name, rows in self._tables.items():
            path = folder / f"{name}.csv"
            path.unlink(missing_ok=True)  # an earlier study's would pass for this one's
            if name == "results" or not rows.empty:
                safe = rows.map(
                    lambda cell: escape_formula(cell) if isinstance(cell, str) else cell
                )
                safe.to_csv(path, index=False, float_format="%.7g", errors="replace")
        for path in (folder / "figures").glob("[0-9][0-9]-*.svg"):
            path.unlink()
        for name, svg in self._figures.items():
            (folder / "figures" / f"{name}.svg").write_bytes(svg)
        (folder / "study.json").write_text(self._outcome.study.model_dump_json(indent=2), "utf-8")
        (folder / "report.html").write_bytes(html.encode(errors="replace"))

    def text(self) -> str:
        """The main figures, for a terminal."""
        columns = [*tables.CONDITION[1:], "accuracy_pct", "hit_pct", "false_per_min"]
        return "\n\n".join(
            f"{name}\n"
            + rows[columns]
            .replace("", None)
            .dropna(axis=1, how="all")
            .round(2)
            .to_string(index=False, na_rep="")
            for name, rows in self.summary.groupby("experiment", sort=False)
        )

    def _page(self) -> str:
        outcome, study = self._outcome, self._outcome.study
        simulated = study.data.source == SIMULATED
        with plots.style():
            sections = [
                section for experiment in study.experiments for section in self._about(experiment)
            ]
            sections.append(
                self._figure(
                    "Each person's response",
                    plots.snr(self._tables["snr"]),
                    "Power at the attended frequency over the power in the eight bins 2 to 5 away, "
                    "in whole trials, over all electrodes.",
                )
            )
        facts = [
            f"{len(outcome.people)} {'person' if len(outcome.people) == 1 else 'people'}",
            "simulated" if simulated else Path(study.data.source).name,
            f"{len(outcome.paradigm.targets)} targets",
            f"{len(outcome.paradigm.channels)} electrodes",
            f"seed {study.seed}",
            f"{outcome.cpu_s / 60:.1f} processor minutes",
        ]
        warning = "These people are simulated: the figures are no evidence about real EEG."
        notes = [warning] * simulated + self.notes
        return page(study.title, " · ".join(facts), notes=notes, sections=sections)

    def _about(self, experiment: Experiment) -> Iterator[ReportSection]:
        name, rows = experiment.name, self._of("results", experiment)
        if rows.empty:
            return
        # Single figures show the first window that was asked for, with the last training set.
        window_s, split = rows.window_s.iloc[0], rows.split.iloc[-1]
        shown = rows[(rows.window_s == window_s) & (rows.split == split)]
        shown = shown if len(shown) else rows[rows.split == split]
        window_s = shown.window_s.iloc[0]
        where = ", ".join(
            filter(None, [f"{window_s:g} s windows", split and f"training on {split}"])
        )
        yield self._comparison(experiment, shown, where)
        if experiment.protocol != "replay":
            yield from self._curves(name, rows, window_s, split)
            yield self._confusions(experiment, shown, where)
        yield from self._training(experiment, window_s, split)
        yield from self._numbers(experiment)

    def _comparison(self, experiment: Experiment, rows: pd.DataFrame, where: str) -> ReportSection:
        caption = (
            f"{PROTOCOLS[experiment.protocol]}; {where}. Grey dots are people. The diamond and "
            "the number are their mean, and the bar is its 95% interval."
        )
        if experiment.protocol == "replay":
            columns = ("hit_pct", "response_s", "false_per_min")
            figure = plots.comparison([("", rows, column) for column in columns], None)
            return self._figure(experiment.name, figure, caption)
        panels = [
            (plots.TITLES[timing], own, "accuracy_pct")
            for timing, own in rows.groupby("timing", sort=False)
        ]
        figure = plots.comparison(panels, 100 / self._of("confusion", experiment).cued.nunique())
        return self._figure(experiment.name, figure, f"{caption} The dotted line is chance.")

    def _curves(
        self, name: str, rows: pd.DataFrame, window_s: float, split: str
    ) -> Iterator[ReportSection]:
        caption = "Means over people, with standard errors. ITR counts 0.5 s to shift the gaze."
        if rows.window_s.nunique() > 1:
            figure = plots.curves(rows[rows.split == split], "window_s", "window_s")
            yield self._figure(f"{name}: by window", figure, caption)
        if rows.split.nunique() > 1:
            figure = plots.curves(rows[rows.window_s == window_s], "calibration_s", "split")
            yield self._figure(f"{name}: by calibration time", figure, caption)

    def _confusions(self, experiment: Experiment, rows: pd.DataFrame, where: str) -> ReportSection:
        keys = ["window_s", "split", "timing"]
        counts = self._of("confusion", experiment).merge(rows[keys].head(1))
        ranked = rows.merge(rows[keys].head(1)).groupby("decoder").accuracy_pct.mean()
        seen = {*counts.cued, *counts.decoded}
        paradigm = self._outcome.paradigm
        waveforms = dict(zip(paradigm.labels, paradigm.waveforms, strict=True))
        slowest_first = sorted(waveforms, key=lambda label: waveforms[label].cycles_per_s)
        classes = [label for label in (*slowest_first, IDLE) if label in seen]
        shares = {}
        for decoder in ranked.nlargest(MATRICES).index:
            own = counts[counts.decoder == decoder]
            matrix = own.pivot(index="cued", columns="decoded", values="windows")
            matrix = matrix.reindex(index=classes, columns=classes).fillna(0).to_numpy(float)
            shares[decoder] = 100 * matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
        caption = f"The most accurate decoders, over all people; {rows.timing.iloc[0]} {where}."
        figure = plots.confusions(shares, classes)
        return self._figure(f"{experiment.name}: confusion", figure, caption)

    def _training(
        self, experiment: Experiment, window_s: float, split: str
    ) -> Iterator[ReportSection]:
        """The learned filters and stage 2, each for the first decoder that has them."""
        wanted = {"experiment": experiment.name, "window_s": window_s, "split": split}
        pools = [pool for pool in self._pools if wanted.items() <= pool.names.items()]

        def first_with(finding: str) -> list[tables.Pool]:
            found = [pool for pool in pools if finding in pool.results[0]]
            return [pool for pool in found if pool.names["decoder"] == found[0].names["decoder"]]

        if found := first_with("gains"):
            gains = {pool.names["person"]: np.array(pool.results[0]["gains"]) for pool in found}
            yield self._figure(
                f"{experiment.name}: learned filters",
                plots.filters(gains, self._outcome.paradigm.hz),
                f"The Gabor bank of {found[0].names['decoder']} after each person's first fold. "
                "The ticks are the targets' first four harmonics.",
            )
        if found := first_with("mmd"):
            mmd = tables.mmd_table(found)
            yield self._figure(
                f"{experiment.name}: alignment",
                plots.alignment(mmd, found[0].results[0].get("tsne")),
                f"Features of the other people's windows and of the person's calibration, around "
                f"stage 2 of {found[0].names['decoder']}. The mean MMD goes from "
                f"{mmd.before.mean():.3f} to {mmd.after.mean():.3f}. Grey lines are people.",
            )

    def _numbers(self, experiment: Experiment) -> Iterator[ReportSection]:
        name, summary = experiment.name, self._of("summary", experiment)
        if experiment.protocol != "replay":
            summary = summary.drop(columns="idle_min")
        summary = summary.sort_values("timing", ascending=False, kind="stable")
        yield ReportSection(f"{name}: figures", _table(summary), _budget(experiment), wide=True)
        if len(anova := self._of("anova", experiment)):
            caption = "Repeated measures over people, with no correction for sphericity."
            yield ReportSection(f"{name}: ANOVA", _table(anova), caption, wide=True)
        if len(pairs := self._of("pairs", experiment)):
            measure = analyses.measure_of(summary.timing.iloc[0])
            best = experiment.compare or summary.groupby("decoder")[measure].mean().idxmax()
            caption = (
                f"{best} against each other decoder, in percentage points: paired t and Wilcoxon "
                "tests, with Bonferroni's correction over each condition's pairs in pairs.csv."
            )
            yield ReportSection(
                f"{name}: paired tests", _table(_against(pairs, best)), caption, True
            )

    def _of(self, name: str, experiment: Experiment) -> pd.DataFrame:
        rows = self._tables[name]
        return rows if rows.empty else rows[rows.experiment == experiment.name]

    def _figure(self, title: str, figure: Figure, caption: str) -> ReportSection:
        svg, number = plots.svg_of(figure), len(self._figures) + 1
        self._figures[f"{number:02}-" + "-".join(re.findall(r"\w+", title.lower()))[:60]] = svg
        image = Markup(
            '<img alt="{}" src="data:image/svg+xml;base64,{}" '
            'style="display:block;width:100%;max-width:940px;margin:auto;border-radius:6px">'
        ).format(title, base64.b64encode(svg).decode())
        return ReportSection(title, image, caption, wide=True)


def _against(pairs: pd.DataFrame, best: str) -> pd.DataFrame:
    """The pairs that hold `best`, as its lead over the other."""
    second = pairs[pairs.other == best]
    second = second.assign(other=second.decoder, difference=-second.difference, t=-second.t)
    return pd.concat([pairs[pairs.decoder == best], second]).sort_index().drop(columns="decoder")


def _table(rows: pd.DataFrame) -> Markup:
    keys = [key for key in COLUMNS if key in rows and rows[key].replace("", None).notna().any()]

    def cells(row: Mapping[str, Any]) -> list[str]:
        return ["\N{EN DASH}" if pd.isna(row[k]) else COLUMNS[k][1].format(row[k]) for k in keys]

    return table([COLUMNS[key][0] for key in keys], map(cells, rows.to_dict("records")))


def _budget(experiment: Experiment) -> str:
    """How long the networks trained."""
    stages = []
    for decoder in map(DecoderSpec.named, experiment.decoders):
        stages += [decoder.source_stage] * bool(decoder.pretrained) + decoder.stages
    lengths = [
        "{}, {steps} steps of {batch} windows at {rate:g}".format(
            name, **asdict(experiment.training.stage(name))
        )
        for name in dict.fromkeys(stages)
    ]
    recipe = f" Networks use the {experiment.training.recipe} recipe: {'; '.join(lengths)}."
    return "Means over people." + recipe * bool(lengths)
