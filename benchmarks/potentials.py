"""SchNet and PaiNN in PyTorch, as examples/potentials.h has them."""

import math

import torch
from torch import Tensor, nn

CUTOFF, WIDTH, BLOCKS, RADIAL_FUNCTIONS = 5.0, 128, 3, 20


def two_layers(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, outputs))


def summed(messages: Tensor, targets: Tensor, atoms: int) -> Tensor:
    return messages.new_zeros(atoms, *messages.shape[1:]).index_add(0, targets, messages)


class SchNetBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.inputs = nn.Linear(WIDTH, WIDTH)
        self.filter = two_layers(RADIAL_FUNCTIONS, WIDTH, WIDTH)
        self.update = two_layers(WIDTH, WIDTH, WIDTH)

    def forward(self, h: Tensor, _: None, bonds: list[Tensor]) -> tuple[Tensor, None]:
        sources, targets, _directions, basis, envelope = bonds
        messages = self.inputs(h)[sources] * self.filter(basis) * envelope
        return h + self.update(summed(messages, targets, len(h))), None


class PaiNNBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.filter = nn.Linear(RADIAL_FUNCTIONS, 3 * WIDTH)
        self.mix = nn.Linear(WIDTH, 2 * WIDTH, bias=False)
        self.message = two_layers(WIDTH, WIDTH, 3 * WIDTH)
        self.update = two_layers(2 * WIDTH, WIDTH, 3 * WIDTH)

    def forward(self, h: Tensor, v: Tensor | None, bonds: list[Tensor]) -> tuple[Tensor, Tensor]:
        sources, targets, directions, basis, envelope = bonds
        sent = (self.message(h)[sources] * self.filter(basis) * envelope).chunk(3, 1)
        vectors = directions[:, :, None] * sent[1][:, None]
        h = h + summed(sent[0], targets, len(h))
        if v is None:
            v = summed(vectors, targets, len(h))
        else:
            v = v + summed(vectors + v[sources] * sent[2][:, None], targets, len(h))
        first, second = self.mix(v).chunk(2, 2)
        lengths = ((second * second).sum(1) + 1e-8).sqrt()
        gates = self.update(torch.cat([h, lengths], 1)).chunk(3, 1)
        return h + gates[0] + gates[1] * (first * second).sum(1), v + gates[2][:, None] * first


class Potential(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        block = {"schnet": SchNetBlock, "painn": PaiNNBlock}[name]
        self.embedding = nn.Embedding(100, WIDTH)
        self.blocks = nn.ModuleList(block() for _ in range(BLOCKS))
        self.readout = two_layers(WIDTH, WIDTH // 2, 1)

    def forward(
        self, elements: Tensor, sources: Tensor, targets: Tensor, vectors: Tensor
    ) -> Tensor:
        """The energy. An edge as long as the cutoff adds nothing to it."""
        lengths = vectors.norm(dim=1, keepdim=True)
        centres = torch.arange(RADIAL_FUNCTIONS, device=lengths.device)
        steps = lengths * ((RADIAL_FUNCTIONS - 1) / CUTOFF) - centres
        envelope = ((lengths * (math.pi / CUTOFF)).cos() + 1) / 2
        bonds = [sources, targets, vectors / lengths, (steps * steps / -2).exp(), envelope]
        h, v = self.embedding(elements), None
        for block in self.blocks:
            h, v = block(h, v, bonds)
        return self.readout(h).sum()
