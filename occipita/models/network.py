"""A front end and a backbone, joined and built by name."""

from pkgutil import resolve_name

from torch import Tensor, nn

from occipita.core.errors import UserError
from occipita.models.backbone import Backbone, Shape, unit_power
from occipita.models.frontends import FixedBank, FrontEnd, GaborBank

FRONT_ENDS = {"none": FrontEnd, "fb": FixedBank, "gafb": GaborBank}
BACKBONES = {"tcnn": "TCNN", "eegnet": "EEGNet", "ssvepformer": "SSVEPFormer"}
BARE = {"ccnn": "CCNN", "tegan": "TEGAN"}  # these take no front end
NETWORKS = (*(f"{front}-{back}" for back in BACKBONES for front in FRONT_ENDS), "ccnn")
CHOICES = (*NETWORKS, "tegan")  # which is trained by calibration/network/tegan.py


class Network(nn.Module):
    """Windows (batch, channels, samples) to logits (batch, classes)."""

    def __init__(self, front: FrontEnd, backbone: Backbone, samples: int) -> None:
        super().__init__()
        self.front, self.backbone, self.samples = front, backbone, samples

    @property
    def head(self) -> nn.Module:
        """The label head, from features to logits."""
        return self.backbone.head

    def features(self, windows: Tensor) -> Tensor:
        """(batch, backbone.feature_count): what the label head and the domain head see."""
        # Scaling each window keeps an artefact, or a change of gain, from passing for a response.
        return self.backbone(self.front(unit_power(windows)))

    def forward(self, windows: Tensor) -> Tensor:
        """Logits (batch, classes), which do not depend on a window's scale."""
        return self.head(self.features(windows))

    def constrain(self) -> None:
        """Put the parameters back within their bounds, after a step of the optimiser."""
        self.front.constrain()
        self.backbone.constrain()


def check_network(name: str) -> None:
    """Raise a UserError that lists the choices, unless `name` is one of them."""
    if name not in CHOICES:
        raise UserError(f"There is no network '{name}'. Choose one of {', '.join(CHOICES)}.")


def build_network(name: str, shape: Shape, dropout: float | None = None) -> Network:
    """One of CHOICES, with weights from torch's generator. A dropout of None is its paper's."""
    check_network(name)
    front_name, _, backbone_name = name.rpartition("-")
    front = FRONT_ENDS[front_name or "none"](shape)
    backbone = resolve_name(f"occipita.models.{backbone_name}:{(BACKBONES | BARE)[backbone_name]}")
    return Network(front, backbone(shape, front.bands, dropout), shape.samples)
