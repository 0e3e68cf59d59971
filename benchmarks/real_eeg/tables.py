"""The results as Markdown, and how they are put into a page."""

import re
from collections.abc import Iterable, Mapping, Sequence
from statistics import mean

from benchmarks.real_eeg.figures import Judged, pool
from benchmarks.real_eeg.peers import PEERS
from benchmarks.real_eeg.sets import SETS

type BySet = Mapping[str, Mapping[str, Sequence[Judged]]]  # by set and decoder, each person's

FALSE = "{false_per_min:.2f} ({false} in {idle_min:.1f} min)"
COLUMNS = {
    "People": "{people}",
    "Hits, %": "{hit_pct:.1f}",
    "Wrong, %": "{wrong_pct:.1f}",
    "Extra": "{extra:.2f}",
    "Response, s": "{response_s:.2f}",
    "False a minute": FALSE,
    "Windows, %": "{window_pct:.1f}",
    "Worst, %": "{worst_pct:.1f}",
    "Onset, %": "{onset_pct:.1f}",
}
CONFIDENCES = {"Under 0.9": (0, 0.9), "0.9 to 0.99": (0.9, 0.99), "0.99 and above": (0.99, 2)}


def headline_table(results: BySet, decoder: str) -> str:
    """One row a set: `decoder`, beside whichever peer got the most windows right."""
    header = ["EEG", "Gazes that gave the right command", "In", "False commands a minute"]
    rows = []
    for name, by_decoder in results.items():
        if decoder not in by_decoder:
            continue
        ours = pool(by_decoder[decoder])
        peers = [(pool(by_decoder[p])["window_pct"], PEERS[p]) for p in by_decoder if p in PEERS]
        rows.append(
            [
                SETS[name].description,
                _cell("{hit_pct:.1f}%", ours),
                _cell("{response_s:.2f} s", ours),
                _cell(FALSE, ours) or "no idle",
                _cell("{window_pct:.1f}%", ours),
                "{:.1f}% ({})".format(*max(peers)) if peers else "",
            ]
        )
    return _table([*header, "Right 0.4 s windows", "Best other decoder's"], rows)


def decoder_table(results: BySet) -> str:
    """One row for each decoder on each set."""
    rows = []
    for name, by_decoder in results.items():
        for index, (decoder, people) in enumerate(by_decoder.items()):
            figures = pool(people)
            if not SETS[name].onsets:
                del figures["onset_pct"]
            cells = [_cell(form, figures) for form in COLUMNS.values()]
            rows.append(["" if index else name, PEERS.get(decoder, decoder), *cells])
    return _table(["Set", "Decoder", *COLUMNS], rows)


def confidence_table(claims: Mapping[float, Sequence[tuple[float, bool]]]) -> str:
    """How often commands were right, by what they claimed. `claims` are by budget."""
    rows = []
    for budget_per_min, all_claims in claims.items():
        for index, (name, (low, high)) in enumerate(CONFIDENCES.items()):
            own = [claim for claim in all_claims if low <= claim[0] < high]
            means = [f"{mean(column):.3f}" for column in zip(*own, strict=True)] or ["", ""]
            rows.append(["" if index else f"{budget_per_min:g}", name, str(len(own)), *means])
    return _table(["Budget", "Confidence", "Commands", "Mean claimed", "Share right"], rows)


def filled(page: str, blocks: Mapping[str, str]) -> str:
    """`page`, with a block between each `<!-- results: NAME -->` and its `<!-- end -->`."""
    return re.sub(
        r"(<!-- results: (\w+) -->\n).*?(<!-- end -->)",
        lambda found: f"{found[1]}\n{blocks[found[2]]}\n\n{found[3]}",
        page,
        flags=re.DOTALL,
    )


def _cell(form: str, figures: Mapping[str, float]) -> str:
    try:
        return form.format_map(figures)
    except KeyError:
        return ""


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    first, *others = (f"| {' | '.join(row)} |" for row in (header, *rows))
    return "\n".join([first, "|---" * len(header) + "|", *others])
