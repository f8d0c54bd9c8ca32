"""The built-in models. Their weights are random, so they show speed and agreement, but no accuracy."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class _TransformerLayer(nn.Module):
    """Made of plain Linear layers, which dynamic int8 can replace; those of nn.MultiheadAttention it cannot."""

    def __init__(self, width: int, heads: int, epsilon: float) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.output = (nn.Linear(width, width) for _ in range(4))
        self.feed_forward = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
        self.attention_norm, self.feed_forward_norm = nn.LayerNorm(width, epsilon), nn.LayerNorm(width, epsilon)
        self.dropout = nn.Dropout(0.1)

    def attend(self, states: Tensor, mask: Tensor | None) -> Tensor:
        """Causal, if there is no mask."""
        query, key, value = (
            project(states).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        mixed = functional.scaled_dot_product_attention(query, key, value, mask, is_causal=mask is None)
        attended: Tensor = self.dropout(self.output(mixed.transpose(1, 2).flatten(2)))
        return attended


class _EncoderLayer(_TransformerLayer):
    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        states = self.attention_norm(states + self.attend(states, mask))
        normed: Tensor = self.feed_forward_norm(states + self.dropout(self.feed_forward(states)))
        return normed


class _DecoderLayer(_TransformerLayer):
    def forward(self, states: Tensor) -> Tensor:
        states = states + self.attend(self.attention_norm(states), None)
        update: Tensor = self.dropout(self.feed_forward(self.feed_forward_norm(states)))
        return states + update


class BertTiny(nn.Module):
    """BERT with 2 layers of width 128 (4,385,920 parameters), and a head for two classes (258)."""

    VOCABULARY, POSITIONS, WIDTH = 30_522, 512, 128

    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(self.VOCABULARY, self.WIDTH)
        self.positions = nn.Embedding(self.POSITIONS, self.WIDTH)
        self.segments = nn.Embedding(2, self.WIDTH)
        self.norm = nn.LayerNorm(self.WIDTH, 1e-12)
        self.layers = nn.ModuleList(_EncoderLayer(self.WIDTH, 2, 1e-12) for _ in range(2))
        self.pooler = nn.Linear(self.WIDTH, self.WIDTH)
        self.classifier = nn.Linear(self.WIDTH, 2)

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        """The two classes' scores for each sequence."""
        places = self.positions.weight[: input_ids.shape[1]]
        states = self.norm(self.words(input_ids) + places + self.segments(token_type_ids))
        mask = (1 - attention_mask[:, None, None, :].to(states.dtype)) * -10_000
        for layer in self.layers:
            states = layer(states, mask)
        logits: Tensor = self.classifier(torch.tanh(self.pooler(states[:, 0])))
        return logits


class TransformerLm(nn.Module):
    """A decoder in GPT-2's layout, with 4 layers of width 256 and an output layer of its own."""

    VOCABULARY, POSITIONS, WIDTH = 8_192, 2_048, 256

    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(self.VOCABULARY, self.WIDTH)
        self.positions = nn.Embedding(self.POSITIONS, self.WIDTH)
        self.layers = nn.Sequential(*(_DecoderLayer(self.WIDTH, 4, 1e-5) for _ in range(4)))
        self.norm = nn.LayerNorm(self.WIDTH)
        self.head = nn.Linear(self.WIDTH, self.VOCABULARY, bias=False)

    def forward(self, input_ids: Tensor) -> Tensor:
        """The next token's scores at each position."""
        states = self.words(input_ids) + self.positions.weight[: input_ids.shape[1]]
        logits: Tensor = self.head(self.norm(self.layers(states)))
        return logits


def _convolution(inputs: int, outputs: int, size: int, stride: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    nn.init.kaiming_normal_(convolution.weight, mode="fan_out", nonlinearity="relu")
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class _ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.body = nn.Sequential(
            _convolution(inputs, outputs, 3, stride), nn.ReLU(inplace=True), _convolution(outputs, outputs, 3, 1)
        )
        self.shortcut = nn.Identity() if stride == 1 else _convolution(inputs, outputs, 1, stride)

    def forward(self, maps: Tensor) -> Tensor:
        return torch.relu_(self.body(maps) + self.shortcut(maps))


class ResNet18(nn.Module):
    """For 1,000 classes: 11,689,512 parameters."""

    def __init__(self) -> None:
        super().__init__()
        widths = (64, 64, 64, 128, 128, 256, 256, 512, 512)
        self.stem = nn.Sequential(_convolution(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1))
        self.blocks = nn.Sequential(*map(_ResidualBlock, widths, widths[1:]))
        self.classifier = nn.Linear(512, 1_000)

    def forward(self, images: Tensor) -> Tensor:
        """The classes' scores for each image."""
        logits: Tensor = self.classifier(self.blocks(self.stem(images)).mean((2, 3)))
        return logits
