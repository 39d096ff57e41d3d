"""The analysis report's script, and the data that it draws. It shades its own pixels, and so needs no WebGL."""

import base64
import json

import numpy as np

from ...geometry.arrays import Array, length
from ..analysis.result import Analysis
from .colours import DIVERGING
from .drawing import broadest_cameras, cameras_for
from .markup import Markup, tag


def viewer_data(analysis: Analysis, difference_mm: float, deviation_mm: float) -> Markup:
    """Numbers only. The two lengths are the ends of the colour scales of the means and of the cases."""
    mean, (start, end) = analysis.mean, (analysis.points_between(share) for share in (0, 1))
    titles = [camera.title for camera in cameras_for(mean.points, 1)]
    data = {
        "dimension": mean.dimension,
        "cells": mean.cells.ravel().tolist(),
        "mean": _packed(mean.points),
        "normals": _packed(mean.normals),
        "start": _packed(start),
        "change": _packed(end - start),
        "cases": [_packed(points) for points in analysis.aligned],
        "significant": analysis.significant.astype(int).tolist(),
        "differenceMm": difference_mm,
        "deviationMm": deviation_mm,
        "radiusMm": 1.03 * float(length(analysis.aligned).max()),
        "scale": DIVERGING,
        "views": [_padded(camera.axes).tolist() for camera in cameras_for(mean.points, 1)],
        "firstView": titles.index(_best_view(analysis)),
    }
    return tag("script", Markup(json.dumps(data, separators=(",", ":"))), type="application/json", id="data")


def _best_view(analysis: Analysis) -> str:
    """The one that faces the strongest finding, or else the broadest."""
    mean = analysis.mean
    if mean.dimension == 2 or not analysis.significant.any():
        return broadest_cameras(mean.points, 1)[0].title
    normal = mean.normals[np.abs(analysis.t).argmax()]
    return max(cameras_for(mean.points, 1), key=lambda camera: camera.axes[2] @ normal).title


def _padded(points: Array) -> Array:
    return np.pad(points, [(0, 0), (0, 3 - points.shape[1])])


def _packed(points: Array) -> tuple[float, str]:
    """A step, and the three coordinates as 16-bit multiples of it."""
    step = float(np.abs(points).max()) / 32767 or 1.0
    return step, base64.b64encode(np.round(_padded(points) / step).astype("<i2").tobytes()).decode()


SCRIPT = """
"use strict";
const element = id => document.getElementById(id);
const data = JSON.parse(element("data").textContent), cells = data.cells;
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const plus = (a, b, times) => a.map((value, axis) => value + times * b[axis]);
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];

function unpack([step, text]) {
  const view = new DataView(Uint8Array.from(atob(text), letter => letter.charCodeAt(0)).buffer);
  const point = at => [0, 2, 4].map(offset => step * view.getInt16(6 * at + offset, true));
  return Array.from({length: view.byteLength / 6}, (_, at) => point(at));
}

function colour(share) {
  const middle = data.scale[1], end = data.scale[share < 0 ? 0 : 2];
  return plus(middle, plus(end, middle, -1), Math.min(Math.abs(share), 1));
}

function drawOutline(context, size, places, colours) {
  context.clearRect(0, 0, size, size);
  Object.assign(context, {lineWidth: size / 80, lineCap: "round"});
  for (let at = 0; at < cells.length; at += 2) {
    context.strokeStyle = `rgb(${colours[cells[at]].map(value => 0.78 * value)})`;
    context.beginPath();
    context.moveTo(...places[cells[at]]);
    context.lineTo(...places[cells[at + 1]]);
    context.stroke();
  }
}

function drawSurface(context, size, places, colours) {
  const normals = places.map(() => [0, 0, 0]), triangles = [];
  for (let at = 0; at < cells.length; at += 3) triangles.push(cells.slice(at, at + 3));
  for (const corners of triangles) {
    // Rows run downward, which reverses the winding.
    const [a, b, c] = corners.map(at => places[at]), normal = cross(plus(c, a, -1), plus(b, a, -1));
    for (const at of corners) normals[at] = plus(normals[at], normal, 1);
  }
  const shades = normals.map((normal, at) => {
    const lit = Math.abs(dot(normal, [-0.35, -0.5, 0.8])) / (Math.hypot(...normal) || 1);
    return colours[at].map(value => value * (0.45 + 0.55 * lit));
  });
  const image = context.createImageData(size, size), depths = new Float32Array(size * size).fill(-Infinity);
  for (const corners of triangles) {
    const [a, b, c] = corners.map(at => places[at]), [first, second, third] = corners.map(at => shades[at]);
    const area = (b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1]);
    const [left, top] = [0, 1].map(axis => Math.max(Math.ceil(Math.min(a[axis], b[axis], c[axis])), 0));
    const [right, bottom] = [0, 1].map(axis => Math.min(Math.max(a[axis], b[axis], c[axis]), size - 1));
    for (let y = top; y <= bottom; y++) for (let x = left; x <= right; x++) {
      const u = ((b[0] - x) * (c[1] - y) - (c[0] - x) * (b[1] - y)) / area;
      const v = ((c[0] - x) * (a[1] - y) - (a[0] - x) * (c[1] - y)) / area;
      const w = 1 - u - v, depth = u * a[2] + v * b[2] + w * c[2], pixel = y * size + x;
      if (!(Math.min(u, v, w) > -1e-6 && depth > depths[pixel])) continue;
      depths[pixel] = depth;
      for (let band = 0; band < 3; band++) {
        image.data[4 * pixel + band] = u * first[band] + v * second[band] + w * third[band];
      }
      image.data[4 * pixel + 3] = 255;
    }
  }
  context.putImageData(image, 0, 0);
}

// Returns a function that shows points, coloured by shares of the scale from -1 to 1.
function viewer(name) {
  const canvas = element(name), size = canvas.width, menu = element(`${name}-view`);
  let [right, up] = data.views[data.firstView], shown;
  function show(points, shares) {
    shown = [points, shares];
    const zoom = size / 2 / data.radiusMm, toward = cross(right, up);
    const place = point => [size / 2 + zoom * dot(point, right), size / 2 - zoom * dot(point, up),
                            zoom * dot(point, toward)];
    const draw = data.dimension === 2 ? drawOutline : drawSurface;
    draw(canvas.getContext("2d"), size, points.map(place), shares.map(colour));
  }
  if (!menu) return show;
  menu.selectedIndex = data.firstView;
  menu.onchange = () => { [right, up] = data.views[menu.selectedIndex]; show(...shown); };
  canvas.onpointerdown = event => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = event => {
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    const turned = (axis, toward, angle) => plus(axis.map(value => value * Math.cos(angle)), toward, Math.sin(angle));
    right = turned(right, cross(right, up), event.movementX / 100);
    up = turned(up, cross(right, up), -event.movementY / 100);
    menu.selectedIndex = -1;
    show(...shown);
  };
  return show;
}

const [mean, normals, start, change] = [data.mean, data.normals, data.start, data.change].map(unpack);
const showMeans = viewer("means"), showCase = viewer("case");

function slide() {
  const share = element("share").valueAsNumber, moved = 0.5 + (share - 0.5) * element("times").value;
  const counts = at => data.significant[at] || !element("only").checked ? 1 : 0;
  showMeans(start.map((point, at) => plus(point, change[at], moved)),
            change.map((move, at) => counts(at) * share * dot(move, normals[at]) / data.differenceMm));
}

function openCase(index) {
  const points = unpack(data.cases[index]), row = element(`case-${index}`);
  showCase(points, points.map((point, at) => dot(plus(point, mean[at], -1), normals[at]) / data.deviationMm));
  const headings = row.parentElement.firstElementChild.cells;
  const facts = [...row.cells].map(({textContent: text}, at) => text && `${headings[at].textContent}: ${text}`);
  element("case-name").textContent = row.cells[0].textContent;
  element("case-facts").textContent = facts.slice(1).filter(Boolean).join(" · ");
  for (const link of document.querySelectorAll("[data-case]")) {
    link.classList.toggle("open", Number(link.dataset.case) === index);
  }
}

for (const id of ["share", "times", "only"]) element(id).oninput = slide;
for (const link of document.querySelectorAll("[data-case]")) link.onclick = event => {
  event.preventDefault();
  openCase(Number(link.dataset.case));
  element("case").parentElement.scrollIntoView({block: "nearest"});
};
slide();
openCase(0);
"""
