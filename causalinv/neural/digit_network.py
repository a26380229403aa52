"""The multilayer perceptron of the Colored MNIST experiment."""

import torch
from torch import Tensor, nn

# Activations of this many rows stay in the processor's cache.
_BLOCK_ROWS = 1024


class DigitNetwork(nn.Module):
    """Two hidden ReLU layers and one logit, on images whose ink lies in a single channel.

    A row of input is that channel's pixels and, last, its position. The result equals that of a dense
    network on all channels, without multiplying by the empty ones. With one channel, colour is ignored.
    """

    def __init__(self, pixels: int, width: int, channels: int = 2) -> None:
        super().__init__()
        self.pixels, self.channels = pixels, channels
        self.first = nn.Linear(channels * pixels, width)
        self.second = nn.Linear(width, width)
        self.last = nn.Linear(width, 1)
        for layer in (self.first, self.second, self.last):
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        images, inked = inputs[:, :-1], inputs[:, -1] % self.channels
        order, logits = [], []
        for channel, weight in enumerate(self.first.weight.split(self.pixels, dim=1)):
            for rows in (inked == channel).nonzero()[:, 0].split(_BLOCK_ROWS):
                hidden = nn.functional.linear(images.index_select(0, rows), weight, self.first.bias).relu_()
                logits.append(self.last(self.second(hidden).relu_())[:, 0])
                order.append(rows)
        return inputs.new_zeros(len(inputs)).index_copy(0, torch.cat(order), torch.cat(logits))
