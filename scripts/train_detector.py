"""Train a small sound event detector on a stream from fold 1 of ESC-10, and score it on a split from fold 2.

python scripts/train_detector.py ESC-10 -o output/detector

The folder has ESC-50's layout. It needs the [models] extra.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from scipy.ndimage import median_filter
from torch import nn
from torch.utils.data import DataLoader

import soundscape_gen as sg

RATE, FFT, HOP, BANDS = 16_000, 512, 320, 48
# The network joins the spectrogram's frames in pairs.
FRAME_RATE = RATE // HOP // 2
BATCH = 8
SMOOTHED_FRAMES = 7


def recipe(folder, table, fold):
    fields = {"description": "category", "class": "category", "group": "src_file"}
    source = {"folder": str(folder), "table": table, "audio_root": "audio", "fields": fields}
    return {
        "format_version": 2,
        "name": f"esc-fold-{fold}",
        "sources": {"esc": {"layer": "sound_event", **source, "filter": {"fold": fold}}},
        "duration": 10,
        "speech": {"turns": 0},
        "bed": {"kind": "none"},
        "sound_event": {"count": {"uniform": [1, 3]}, "balance": "class"},
        "noise": {"share": 1, "level_db": {"uniform": [-35, -15]}},
        "key": {"extra": ["class", "segments"]},
    }


def mel_filters():
    edges = 700 * ((1 + RATE / 2 / 700) ** np.linspace(0, 1, BANDS + 2) - 1)
    bins = np.fft.rfftfreq(FFT, 1 / RATE)
    triangles = [np.interp(bins, edges[band : band + 3], [0, 1, 0]) for band in range(BANDS)]
    return torch.tensor(np.array(triangles), dtype=torch.float32)


class Detector(nn.Module):
    """Dilated convolutions over a log-mel spectrogram. Each frame sees about 2.5 s."""

    def __init__(self, classes, width=64):
        super().__init__()
        self.filters, self.window = mel_filters(), torch.hann_window(FFT)
        self.first = nn.Sequential(nn.BatchNorm1d(BANDS), nn.Conv1d(BANDS, width, 4, stride=2, padding=1))
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv1d(width, width, 3, padding=step, dilation=step), nn.BatchNorm1d(width), nn.ReLU()
            )
            for step in (1, 2, 4, 8, 16)
        )
        self.last = nn.Sequential(nn.Dropout(0.2), nn.Conv1d(width, classes, 1))

    def forward(self, audio):
        """Logits, as clips by frames by classes."""
        spectrum = torch.stft(audio, FFT, HOP, window=self.window, return_complex=True)
        bands = torch.log(self.filters @ (spectrum.real**2 + spectrum.imag**2) + 1e-5)
        if self.training:
            # A fold has some eight recordings a class. Shifting and equalising them limits overfitting.
            shifted = (torch.arange(BANDS) + torch.randint(-2, 3, (len(bands), 1))).clamp(0, BANDS - 1)
            bands = bands[torch.arange(len(bands))[:, None], shifted]
            bands += nn.functional.interpolate(torch.randn(len(bands), 1, 5), BANDS, mode="linear").mT
        hidden = self.first(bands)
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.last(hidden).mT


def train(clips, epochs):
    model, loader = Detector(len(clips.classes)), DataLoader(clips, BATCH, collate_fn=sg.collate)
    optimiser = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=epochs * len(loader))
    for epoch in range(epochs):
        clips.set_epoch(epoch)
        total = 0
        for batch in loader:
            loss = nn.functional.binary_cross_entropy_with_logits(model(batch["audio"]), batch["frames"])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            total += loss.item()
        print(f"epoch {epoch}: loss {total / len(loader):.4f}", flush=True)
    return model.eval()


def events_of(active, classes):
    """An event for each run of active frames."""
    events = []
    for name, column in zip(classes, active.T, strict=True):
        edges = np.flatnonzero(np.diff(column, prepend=0, append=0)) / FRAME_RATE
        label = {"type": "sound_event", "class": name, "description": name}
        events += [
            {**label, "start_time": start, "end_time": end} for start, end in edges.reshape(-1, 2).tolist()
        ]
    return events


@torch.no_grad()
def detect(model, audio):
    logits = model(torch.tensor(audio)[None])[0].numpy()
    return median_filter(logits, (SMOOTHED_FRAMES, 1)) > 0


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--table", default="meta/esc10.csv", help="within the folder")
    parser.add_argument("-o", "--output", type=Path, default="output/detector", help="for the test split")
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--clips", type=int, default=960, help="in each epoch")
    parser.add_argument("--test-clips", type=int, default=200)
    arguments = parser.parse_args(argv)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    training, test = (recipe(arguments.folder, arguments.table, fold) for fold in (1, 2))

    split = sg.generate(test, arguments.output, clips=arguments.test_clips, seed=1)
    training["exclude"] = [str(split.folder)]
    clips = sg.stream(training, clips=arguments.clips, include=["frames"], frame_rate=FRAME_RATE)
    start = time.process_time()
    model = train(clips, arguments.epochs)
    print(f"{arguments.epochs * len(clips):,} clips in {time.process_time() - start:.0f} CPU seconds")

    found = {clip.key["clip_id"]: detect(model, clip.array()) for clip in split}
    ids = list(found)
    # `compare` has no standard figures for its own deaf baselines, so here are two that it takes for models.
    systems = {
        "detector": found,
        "answers to other clips": dict(zip(ids, map(found.get, ids[1:] + ids[:1]), strict=True)),
        "every class, always": {name: np.ones_like(found[name]) for name in ids},
    }
    replies = {
        name: {clip_id: events_of(frames, clips.classes) for clip_id, frames in active.items()}
        for name, active in systems.items()
    }
    options = {"embedder": "lexical", "standard": True}
    score = sg.score("soundscape-bench", split.folder, replies["detector"], **options)
    print(sg.format_result(score))
    for name in ("segment_f1", "event_f1"):
        print("{}: 95% interval {:.3f} to {:.3f}".format(name, *score["standard_ci95"][name]))
    print(sg.format_result(sg.compare("soundscape-bench", split.folder, replies, **options)))
    return score


if __name__ == "__main__":
    main()
