"""A network behind a person's input filter, as one ONNX file."""

import io
import json
import warnings

import onnx
import torch
from torch import Tensor, nn

from occipita.core.arrays import Floats
from occipita.models.network import Network


class Deployed(nn.Module):
    """EEG (batch, order + samples, electrodes) to log-probabilities (batch, classes).

    `taps` is (order + 1, electrodes, channels), oldest first. A `head` replaces the network's own.
    """

    taps: Tensor

    def __init__(self, network: Network, taps: Floats, head: nn.Module | None = None) -> None:
        super().__init__()
        self.network, self.head = network, head or network.head
        self.register_buffer("taps", torch.tensor(taps.T).float().contiguous())
        self.eval()

    def forward(self, eeg: Tensor) -> Tensor:
        """Apply the input filter, the network and a log-softmax to EEG in microvolts."""
        windows = nn.functional.conv1d(eeg.transpose(1, 2), self.taps)
        return self.head(self.network.features(windows)).log_softmax(dim=1)


def export_onnx(deployed: Deployed, example: Tensor, precision: Floats) -> bytes:
    """The file for inputs like `example`, of any batch size, with `precision` in its metadata."""
    file = io.BytesIO()
    # The exporter that replaces this deprecated one takes 5 s, a quarter of a calibration.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            deployed,
            (example,),
            file,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=17,
            input_names=["eeg"],
            output_names=["log_probability"],
            dynamic_axes={"eeg": {0: "batch"}, "log_probability": {0: "batch"}},
        )
    model = onnx.load_from_string(file.getvalue())
    onnx.helper.set_model_props(model, {"precision": json.dumps(precision.tolist())})
    return model.SerializeToString()
