"""`any` beside Segment Anything on axial slices. It needs torch and transformers, which ShapePrior does not."""

from collections import defaultdict
from functools import partial

import any_organ
import numpy as np
import torch
from timing import cpu_timed
from transformers import SamModel

from ShapePriorLib.geometry.arrays import apply_affine

HEADER, SUBJECT = any_organ.HEADER, "abdomen_19"
MODEL, SIDE = "facebook/sam-vit-base", 1024
MEAN, SPREAD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
SETTINGS = {"one mask": {}, "best of three masks": {"best_of_three": True}, "tapered box": {"tapered": True}}


def load():
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    return SamModel.from_pretrained(MODEL).eval()


def resized(images, shape):
    return torch.nn.functional.interpolate(images, shape, mode="bilinear")


class Slices:
    """A scan of square axial slices, each embedded once for all organs, with its front at the top."""

    def __init__(self, model, volume):
        assert volume.array.shape[0] == volume.array.shape[1]
        assert volume.ijk_to_ras[1, 1] > 0.9 * volume.spacing_mm[1]
        self.model, self.volume, self.embedded = model, volume, {}
        self.window = np.percentile(volume.array[volume.array > 0], [0.5, 99.5])

    def embedding(self, number):
        """Its CPU time when it was made, and the embedding."""
        if number not in self.embedded:
            grey = np.interp(self.volume.array[:, ::-1, number].T, self.window, [0, 1])
            pixels = (resized(torch.tensor(grey, dtype=torch.float32)[None, None], (SIDE, SIDE)) - MEAN) / SPREAD
            # About twice as fast as float32 where the processor has bfloat16, and as accurate.
            with torch.autocast("cpu", enabled=torch.cpu.get_capabilities().get("avx512_bf16", False)):
                self.embedded[number] = cpu_timed(lambda: self.model.get_image_embeddings(pixels).float())
        return self.embedded[number]

    def outline(self, embedding, corners, best_of_three):
        shape = self.volume.array.shape[:2]
        (left, bottom), (right, top) = (corners + 0.5) * SIDE / shape
        box = torch.tensor([[[left, SIDE - top, right, SIDE - bottom]]], dtype=torch.float32)
        found = self.model(image_embeddings=embedding, input_boxes=box, multimask_output=best_of_three)
        logits = resized(found.pred_masks[0], shape)[0, found.iou_scores.argmax()]
        return logits.numpy()[::-1].T > 0

    def segment(self, clicks, best_of_three=False, tapered=False):
        """The CPU time for this organ alone, and its mask: the clicks' box on every slice that they span.

        A `tapered` box narrows towards the ends, like that of an ellipsoid's section.
        """
        ijk = apply_affine(self.volume.ras_to_ijk, np.array(list(clicks.values())))
        corners, mask = np.array([ijk.min(axis=0), ijk.max(axis=0)]), np.zeros(self.volume.array.shape, bool)
        first, last = np.clip(corners[:, 2].round().astype(int), 0, mask.shape[2] - 1)
        centre, total = corners.mean(axis=0)[:2], 0.0
        for number in range(first, last + 1):
            rise = tapered * (2 * number - first - last) / (last - first + 2)
            box = centre + (corners[:, :2] - centre) * np.sqrt(1 - rise**2)
            embedding_s, embedding = self.embedding(number)
            seconds, mask[..., number] = cpu_timed(partial(self.outline, embedding, box, best_of_three))
            total += embedding_s + seconds
        return total, mask


def run(options, folder):
    prior, scores = any_organ.warm_prior(options.data), defaultdict(list)
    (tasks,) = any_organ.tasks_by_scan(options.data, [SUBJECT])
    slices = Slices(load(), tasks[0].volume)
    for task in tasks:
        masks = {name: slices.segment(task.clicks, **setting) for name, setting in SETTINGS.items()}
        scores[task.organ].append(any_organ.score(task, prior, masks))
    yield any_organ.row("Segment Anything, one scan", scores)
