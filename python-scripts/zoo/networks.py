"""Builds networks by name, with example inputs."""

import torch
import torchvision
from torch import nn

from zoo.weights import randomize


class UNet(nn.Module):
    def __init__(self, width: int = 32, depth: int = 4, classes: int = 2) -> None:
        super().__init__()
        widths = [width << level for level in range(depth + 1)]
        self.down = nn.ModuleList(map(self._block, [3, *widths], widths))
        self.grow = nn.ModuleList(nn.ConvTranspose2d(2 * w, w, 2, stride=2) for w in widths[-2::-1])
        self.up = nn.ModuleList(self._block(2 * w, w) for w in widths[-2::-1])
        self.head = nn.Conv2d(width, classes, 1)

    @staticmethod
    def _block(inputs: int, outputs: int) -> nn.Module:
        layers = []
        for width in (inputs, outputs):
            convolution = nn.Conv2d(width, outputs, 3, padding=1, bias=False)
            layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]
        return nn.Sequential(*layers)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips: list[torch.Tensor] = []
        for block in self.down:
            x = block(nn.functional.max_pool2d(x, 2) if skips else x)
            skips.append(x)
        for grow, block, skip in zip(self.grow, self.up, skips[-2::-1], strict=True):
            x = block(torch.cat([skip, grow(x)], dim=1))
        return self.head(x)


def dcgan_generator(latent: int = 100, width: int = 64) -> nn.Module:
    """From noise to a 64x64 image."""
    layers = [nn.ConvTranspose2d(latent, 8 * width, 4, bias=False)]
    for inputs in (8 * width, 4 * width, 2 * width, width):
        outputs = inputs // 2 if inputs > width else 3
        grow = nn.ConvTranspose2d(inputs, outputs, 4, stride=2, padding=1, bias=False)
        layers += [nn.BatchNorm2d(inputs), nn.ReLU(), grow]
    return nn.Sequential(*layers, nn.Tanh())


class TextEncoder(nn.Module):
    """A published encoder, from tokens to its last hidden state."""

    def __init__(self, name: str) -> None:
        import transformers

        super().__init__()
        self.encoder = transformers.AutoModel.from_pretrained(name, add_pooling_layer=False)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        return self.encoder(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state


class TextClassifier(TextEncoder):
    """Classifies the mean of a text's tokens."""

    def __init__(self, name: str, classes: int) -> None:
        super().__init__(name)
        self.head = nn.Linear(self.encoder.config.hidden_size, classes)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        weights = attention_mask / attention_mask.sum(1, keepdim=True)
        return self.head((super().forward(input_ids, attention_mask) * weights[..., None]).sum(1))


class WordClassifier(nn.Module):
    def __init__(self, words: int = 30_000, width: int = 128, classes: int = 4) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, width)
        self.head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, classes))

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.head(self.embedding(ids).mean(1))


def padded_texts(count: int, length: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Random tokens, and a mask that leaves each text at least half of them."""
    mask = torch.arange(length) < torch.randint(length // 2, length + 1, (count, 1))
    return torch.randint(1000, 20000, (count, length)) * mask, mask.long()


class SpeechRecognizer(nn.Module):
    """A published model, from a waveform at 16 kHz to the scores of letters."""

    def __init__(self, name: str) -> None:
        import transformers

        super().__init__()
        self.model = transformers.AutoModelForCTC.from_pretrained(name)

    def forward(self, waveform: torch.Tensor) -> torch.Tensor:
        return self.model(waveform).logits


def build(name: str, batch: int) -> tuple[nn.Module, tuple[torch.Tensor, ...]]:
    """`name` may end in @SIZE: the side of the image, or the number of tokens or of samples."""
    name, _, size = name.partition("@")
    torch.manual_seed(0)
    if name == "all-MiniLM-L6-v2":
        tokens = torch.randint(1000, 20000, (batch, int(size or 128)))
        encoder = TextEncoder(f"sentence-transformers/{name}")
        return encoder.eval(), (tokens, torch.ones_like(tokens))
    if name == "wav2vec2-base":
        waveform = torch.randn(batch, int(size or 64000))
        return SpeechRecognizer(f"facebook/{name}-960h").eval(), (waveform,)

    side = int(size or 224)
    shape = (3, side, side)
    if name == "dcgan":
        network, shape = dcgan_generator(), (100, 1, 1)
    elif name == "unet":
        network = UNet()
    elif name.startswith("timm/"):
        import timm

        network = timm.create_model(name.removeprefix("timm/"))
    else:
        network = torchvision.models.get_model(name)
    x = torch.randn(batch, *shape)
    return randomize(network, x[:1]), (x,)
