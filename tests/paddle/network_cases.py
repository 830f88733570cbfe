"""Whole networks from Paddle's own layers. Each case gives a network and its feeds."""

import paddle
from feeds import real, whole
from paddle import nn
from paddle.nn import functional as F
from paddle.vision import models


def resnet18():
    return models.resnet18(num_classes=10), {"x": real(-1, 3, 64, 64)}


def mobilenet_v3():
    return models.mobilenet_v3_small(num_classes=10), {"x": real(-1, 3, 64, 64)}


def shufflenet_v2():
    return models.shufflenet_v2_x0_25(num_classes=10), {"x": real(-2, 3, 64, 64)}


class Crnn(nn.Layer):
    def __init__(self):
        super().__init__()
        blocks = [(3, 8, (2, 2)), (8, 16, (2, 2)), (16, 16, (4, 1))]
        self.features = nn.Sequential(
            *[
                nn.Sequential(nn.Conv2D(i, o, 3, padding=1), nn.BatchNorm2D(o), nn.Hardswish(), nn.MaxPool2D(window))
                for i, o, window in blocks
            ]
        )
        self.lstm = nn.LSTM(16, 12, num_layers=2, direction="bidirectional")
        self.head = nn.Linear(24, 11)

    def forward(self, x):
        columns = self.features(x).squeeze(2).transpose([0, 2, 1])
        return F.softmax(self.head(self.lstm(columns)[0]), axis=2)


def crnn():
    return Crnn(), {"x": real(-2, 3, 16, -40)}


class Encoder(nn.Layer):
    """As ERNIE is: three embeddings, a padding mask, encoder layers and a pooler."""

    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(50, 32, padding_idx=0)
        self.places = nn.Embedding(16, 32)
        self.segments = nn.Embedding(2, 32)
        self.norm = nn.LayerNorm(32)
        self.layers = nn.TransformerEncoder(nn.TransformerEncoderLayer(32, 4, 64, activation="gelu"), 2)
        self.pooler = nn.Linear(32, 32)

    def forward(self, ids, segments):
        ones = paddle.ones_like(ids)
        x = self.words(ids) + self.places(paddle.cumsum(ones, axis=1) - ones) + self.segments(segments)
        mask = paddle.unsqueeze((ids == 0).astype("float32") * -1e4, axis=[1, 2])
        y = self.layers(self.norm(x), mask)
        return y, paddle.tanh(self.pooler(y[:, 0]))


def transformer_encoder():
    return Encoder(), {"ids": whole(-2, -9, high=6), "segments": whole(-2, -9, high=2)}


class AttentionReader(nn.Layer):
    """A text recogniser's attention head, which feeds each guess back in."""

    def __init__(self):
        super().__init__()
        self.keys = nn.Linear(6, 8)
        self.query = nn.Linear(8, 8)
        self.score = nn.Linear(8, 1)
        self.cell = nn.GRUCell(6 + 5, 8)
        self.head = nn.Linear(8, 5)

    def forward(self, x):
        batch = paddle.shape(x)[0]
        hidden = paddle.zeros([batch, 8])
        guess = paddle.zeros([batch], dtype="int64")
        steps = []
        for _ in range(4):
            weights = F.softmax(self.score(paddle.tanh(self.keys(x) + self.query(hidden).unsqueeze(1))), axis=1)
            context = paddle.matmul(weights, x, transpose_x=True).squeeze(1)
            hidden = self.cell(paddle.concat([context, F.one_hot(guess, 5)], 1), hidden)[0]
            steps.append(self.head(hidden))
            guess = steps[-1].argmax(axis=1)
        return paddle.stack(steps, 1)


def attention_reader():
    return AttentionReader(), {"x": real(-2, -7, 6)}


class LoopingReader(AttentionReader):
    """Takes a step for each column, in a loop that the exporter keeps."""

    def forward(self, x):
        batch = paddle.shape(x)[0]
        hidden = paddle.zeros([batch, 8])
        guess = paddle.zeros([batch], dtype="int64")
        for step in range(paddle.shape(x)[1]):
            joined = paddle.concat([x[:, step], F.one_hot(guess, 5)], 1)
            hidden = self.cell(joined, hidden)[0]
            scores = self.head(hidden)
            if scores.max() > 0.5:
                # The other arm gets a float placeholder for this.
                worst = scores.argmin(axis=1)
                hidden = hidden * 0.5 + F.one_hot(worst, 8)
            guess = scores.argmax(axis=1)
        return hidden, guess


def looping_reader():
    return LoopingReader(), {"x": real(-2, -7, 6)}


class Segmenter(nn.Layer):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2D(3, 8, 3, 2, "SAME"), nn.PReLU(8), nn.Conv2D(8, 8, 3, 1, 2, dilation=2))
        self.pools = nn.LayerList([nn.AdaptiveAvgPool2D(size) for size in (1, 3)])
        self.head = nn.Conv2D(24, 4, 1)

    def forward(self, x):
        y = self.stem(x)
        pyramid = [F.interpolate(pool(y), paddle.shape(y)[2:], mode="bilinear") for pool in self.pools]
        scores = F.interpolate(self.head(paddle.concat([y, *pyramid], 1)), paddle.shape(x)[2:], mode="bilinear")
        return scores, paddle.argmax(scores, axis=1, dtype="int32")


def segmenter():
    return Segmenter(), {"x": real(-1, 3, -21, -26)}


NETWORKS = [
    resnet18,
    mobilenet_v3,
    shufflenet_v2,
    crnn,
    transformer_encoder,
    attention_reader,
    looping_reader,
    segmenter,
]
