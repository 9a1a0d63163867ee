// Paint one panel as SVG, at whatever width there is. Text keeps its size, and gives way where it does not fit.

import { joined, THIN } from "./bars.js";
import { svg } from "./elements.js";

/** @import { Area, Bars, Label, Line, Mark, Panel, Range, Tick } from "./types.js" */

const LEFT = 106, RIGHT = 14, TOP = 2, BELOW = 18, FONT = 11;
const ANCHORS = { left: "start", center: "middle", right: "end" };
const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
ruler.font = `${FONT}px sans-serif`;

/** @param {string} text */
function widthOf(text, size = FONT) {
  return (ruler.measureText(text).width * size) / FONT;
}

/** Between a panel's coordinates and the pixels of its frame. */
export class Axes {
  /** @param {Panel} panel @param {Range} range of x @param {number} outerWidth */
  constructor(panel, range, outerWidth) {
    this.panel = panel;
    this.range = range;
    this.left = LEFT;
    this.top = TOP;
    this.width = Math.max(outerWidth - LEFT - RIGHT, 50);
    this.outerHeight = TOP + panel.height + (panel.x_ticks.length ? BELOW : 2);
    this.pixel = (range[1] - range[0]) / this.width;
  }

  /** @param {number} x */
  x(x) {
    return (x - this.range[0]) / this.pixel;
  }

  /** @param {number} y */
  y(y) {
    const [top, bottom] = this.panel.y_range;
    return ((y - top) / (bottom - top)) * this.panel.height;
  }

  /** The point that lies at a pixel of the whole picture. @param {number} x @param {number} y @returns {Range} */
  point(x, y) {
    const [top, bottom] = this.panel.y_range;
    return [this.range[0] + (x - LEFT) * this.pixel, top + ((y - TOP) / this.panel.height) * (bottom - top)];
  }

  /** The visible part of an area, at least a pixel wide. @param {Area} area */
  rectangle({ x0, x1, y0, y1 }) {
    const x = Math.max(this.x(x0), -2), right = Math.min(this.x(x1), this.width + 2);
    const height = Math.abs(this.y(y1) - this.y(y0));
    return { x, y: Math.min(this.y(y0), this.y(y1)), width: Math.max(right - x, 1), height };
  }

  /** A border that the frame does not cut off. @param {Area} area @param {string} name its class */
  outline(area, name) {
    const place = this.rectangle(area), inset = place.height > 8 ? 1 : 0;
    return svg("rect", { ...place, y: place.y + inset, height: place.height - 2 * inset, class: name });
  }
}

/**
 * @param {Axes} axes @param {Bars[]} columns @param {Set<number>} marked sites @param {Mark[]} ends of a finding
 * @returns {SVGGElement}
 */
export function paint(axes, columns, marked, ends) {
  const { panel, width } = axes;
  const shapes = svg("g"), outlines = svg("g"), strokes = svg("g"), texts = svg("g");
  for (const box of panel.boxes) {
    const place = axes.rectangle(box);
    if (box.fill || box.edge) shapes.append(svg("rect", { ...place, fill: box.fill ?? "none", stroke: box.edge }));
    if (box.hatch) shapes.append(hatched(place, box.hatch));
    if (box.core === null && box.sites.some((site) => marked.has(site))) outlines.append(axes.outline(box, "al-marked"));
  }
  for (const bars of columns) paintBars(axes, bars, marked, { shapes, outlines, strokes, texts });
  strokes.append(...panel.lines.map((line) => stroke(axes, line)));
  texts.append(...panel.labels.flatMap((label) => written(axes, label)));
  const marks = [...panel.marks, ...ends].filter(({ x }) => x >= axes.range[0] && x <= axes.range[1]);
  const frame = { width, height: panel.height };
  return svg(
    "g", { transform: `translate(${LEFT} ${TOP})` },
    svg("svg", frame, shapes, strokes, outlines), // what leaves it is clipped
    texts, ...marks.map((mark) => marker(axes, mark)), ...ticks(axes),
    ...(panel.framed ? [svg("rect", { ...frame, fill: "none", stroke: "var(--al-light)" })] : []),
  );
}

/** @param {Axes} axes @param {Bars} bars @param {Set<number>} marked @param {Record<string, SVGGElement>} layers */
function paintBars(axes, bars, marked, { shapes, outlines, strokes, texts }) {
  const { y0, y1 } = bars, y = (y0 + y1) / 2;
  for (const { x0, x1, style, tile, count, busy, marked: mine } of joined(bars, axes.range, THIN * axes.pixel, marked)) {
    const place = axes.rectangle({ x0, x1, y0, y1 }), odd = Math.max(tile, 0) % 2;
    const opacity = tile < 0 ? 0.35 + (0.65 * busy) / (x1 - x0 || 1) : null;
    const edge = count === 1 && place.width >= THIN ? "al-apart" : null;
    shapes.append(svg("rect", { ...place, fill: style.fills[odd], opacity, class: edge }));
    if (mine) outlines.append(axes.outline({ x0, x1, y0, y1 }, "al-marked"));
    const choices = count === 1 ? style.labels : style.labels.filter((label) => label === "{tile}" && tile >= 0);
    const [text, ...shorter] = choices.map((label) => label.replace("{tile}", `${tile}`));
    const left = Math.max(x0, axes.range[0]), right = Math.min(x1, axes.range[1]);
    const label = { x: (left + right) / 2, y, text, shorter, room: right - left, colour: style.inks[odd] };
    if (text && right > left) texts.append(...written(axes, { ...label, align: "center", size: FONT, mono: false }));
    if (style.source !== null && count === 1 && place.width >= 2 * THIN) {
      const down = Math.sign(y - style.source) * (y1 - y);
      /** @type {Range[]} */
      const points = [[x1, style.source + down], [x1, y - down]];
      strokes.append(stroke(axes, { points, colour: "var(--al-ink)", width: 0.9, dashed: false, arrow: true }));
    }
  }
}

/** @param {{x: number, y: number, width: number, height: number}} place @param {string} colour */
export function hatched({ x, y, width, height }, colour) {
  let d = `M0 0h${width}v${height}H0z`;
  for (let at = 0; at < width + height; at += 5) d += `M${at} 0l${-height} ${height}`;
  return svg("svg", { x, y, width, height }, svg("path", { d, fill: "none", stroke: colour }));
}

/** @param {Axes} axes @param {Line} line */
function stroke(axes, { points, colour, width, dashed, arrow }) {
  const pixels = points.map(([x, y]) => [axes.x(x), axes.y(y)]);
  let d = `M${pixels.join("L")}`;
  if (arrow) {
    const [[x0, y0], [x1, y1]] = pixels.slice(-2), back = Math.atan2(y0 - y1, x0 - x1);
    for (const turn of [-0.5, 0.5]) d += `M${x1} ${y1}l${5 * Math.cos(back + turn)} ${5 * Math.sin(back + turn)}`;
  }
  return svg("path", { d, fill: "none", stroke: colour, "stroke-width": width, "stroke-dasharray": dashed ? 4 : null });
}

/** The first form of a label that fits its room, if any does. @param {Axes} axes @param {Label} label */
function written(axes, { x, y, text, shorter, room, align, colour, size, mono }) {
  const fitting = room ? [text, ...shorter].find((each) => widthOf(each, size) + 2 <= room / axes.pixel) : text;
  const look = { fill: colour, "font-size": size, "text-anchor": ANCHORS[align], class: mono ? "al-code" : null };
  return fitting ? [svg("text", { x: axes.x(x), y: axes.y(y), ...look }, fitting)] : [];
}

/** @param {Axes} axes @param {Mark} mark */
function marker(axes, { x, y, colour, cross, size }) {
  const cx = axes.x(x), cy = axes.y(y), r = cross ? size * 0.36 : size / 2;
  if (!cross) return svg("circle", { cx, cy, r, fill: colour, stroke: "var(--al-paper)" });
  const d = `M${cx - r} ${cy - r}l${2 * r} ${2 * r}m0 ${-2 * r}l${-2 * r} ${2 * r}`;
  const halo = svg("path", { d, stroke: "var(--al-paper)", "stroke-width": 5 });
  return svg("g", { class: "al-cross" }, halo, svg("path", { d, stroke: colour, "stroke-width": 3 }));
}

/** @param {Axes} axes */
function ticks(axes) {
  const { panel } = axes, look = { fill: "var(--al-ink)", "font-size": FONT };
  const all = panel.whole ? roundNumbers(axes.range, axes.width / 70) : panel.x_ticks;
  const found = panel.y_ticks.map(([y, text]) => svg("text", { x: -6, y: axes.y(y), "text-anchor": "end", ...look }, text));
  let taken = -Infinity;
  for (const [value, text] of all) {
    const x = axes.x(value), half = widthOf(text) / 2;
    if (x - half < taken + 8 || x + half > axes.width + RIGHT) continue;
    taken = x + half;
    found.push(svg("text", { x, y: panel.height + 11, "text-anchor": "middle", class: "al-tick", ...look }, text));
  }
  const d = all.map(([value]) => `M${axes.x(value)} ${panel.height}v3`).join("");
  return [...found, svg("path", { d, stroke: "var(--al-grey)" })];
}

/** @param {Range} range @param {number} most @returns {Tick[]} */
function roundNumbers([low, high], most) {
  const rough = (high - low) / most, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => power * factor >= rough) ?? 10), first = Math.ceil(low / step);
  const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, k) => [
    (first + k) * step, ((first + k) * step).toFixed(digits),
  ]);
}
