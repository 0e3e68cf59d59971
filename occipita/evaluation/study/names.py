"""What a decoder's name in a study file means."""

from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches

from occipita.evaluation.baselines.classical import MATCHERS
from occipita.models.network import NETWORKS

PRODUCT = ("evidence", "network", "fused")
TEGAN_HEAD = "tegan-head"
TRANSFERS = {"source-only": [], "fine-tune": ["fine_tune"], "tris-dann": ["align", "fine_tune"]}
ALL_OWN = "all-own"
BUILT_IN = (*MATCHERS, *NETWORKS, *PRODUCT, TEGAN_HEAD)


@dataclass(frozen=True)
class DecoderSpec:
    """A decoder's name, `[tegan+]method[/strategy]`, in parts. `extended` means `tegan+`."""

    name: str
    method: str
    extended: bool
    strategy: str

    @classmethod
    def named(cls, name: str) -> DecoderSpec:
        """Split a name into its parts, without checking them."""
        method, _, strategy = name.removeprefix("tegan+").partition("/")
        return cls(name, method, name.startswith("tegan+"), strategy)

    @property
    def pretrained(self) -> str | None:
        """The model that must first learn from the other people."""
        if self.extended or self.method == TEGAN_HEAD:
            return "tegan"
        return self.method if self.strategy in TRANSFERS else None

    @property
    def source_stage(self) -> str:
        """The key, in `Training`, of the stage that runs on the other people."""
        return "tegan_others" if self.pretrained == "tegan" else "pretrain"

    @property
    def stages(self) -> list[str]:
        """The stages of training that run on the person's own trials."""
        stages = ["tegan_person"] if self.pretrained == "tegan" else []
        if self.method not in NETWORKS:
            return stages
        return stages + TRANSFERS.get(self.strategy, ["own"])

    @property
    def family(self) -> str:
        """Decoders of one family share their training on a fold."""
        if self.pretrained == "tegan":
            return "tegan"
        return "product" if self.method in PRODUCT else self.name

    def check(self, plugins: Collection[str]) -> None:
        """Raise ValueError, with advice, if a part is unknown or the parts do not go together."""
        known = [*BUILT_IN, *plugins]
        if self.method not in known:
            close = get_close_matches(self.method, known, n=1)
            advice = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(known)}."
            raise ValueError(f"There is no decoder '{self.method}'. {advice}")
        if self.strategy not in ("", *TRANSFERS, ALL_OWN):
            raise ValueError(
                f"'{self.name}' names no strategy. After the slash, put one of "
                f"{', '.join([*TRANSFERS, ALL_OWN])}."
            )
        if self.strategy in TRANSFERS and (self.extended or self.method not in NETWORKS):
            raise ValueError(f"'{self.name}': only a network by itself takes /{self.strategy}.")
        if self.extended and self.method in (*PRODUCT, TEGAN_HEAD):
            raise ValueError(
                f"'{self.name}': TEGAN goes before a classical method, a network or a plug-in."
            )
