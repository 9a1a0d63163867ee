// What lies under the pointer, and what the arrow keys reach from it.

import { countUpTo } from "./bars.js";

/** @import { Bars, Box, Row, Target } from "./types.js" */

/** @param {Box[]} boxes @param {Bars[]} columns @returns {Row[]} */
export function rowsOf(boxes, columns) {
  /** @type {Map<string, Box[]>} */
  const levels = new Map();
  for (const box of boxes.filter(({ tip }) => tip).sort((a, b) => a.x0 - b.x0)) {
    const key = `${box.y0} ${box.y1}`;
    levels.set(key, [...(levels.get(key) ?? []), box]);
  }
  const rows = [...levels.values()].map((level) => ({
    y0: Math.min(level[0].y0, level[0].y1), y1: Math.max(level[0].y0, level[0].y1),
    start: level.map(({ x0 }) => x0), end: level.map(({ x1 }) => x1), target: (/** @type {number} */ i) => level[i],
  }));
  const bars = columns.map((each) => ({ ...each, target: (/** @type {number} */ i) => barAt(each, i) }));
  return [...rows, ...bars].filter(({ start }) => start.length);
}

/** @param {Bars} bars @param {number} i @returns {Target} */
function barAt({ y0, y1, start, end, kinds, tiles, styles }, i) {
  const length = end[i] - start[i], digits = length < 0.01 ? 4 : 3, { tip, sites } = styles[kinds[i]];
  /** @type {Record<string, string>} */
  const values = {
    tile: `${tiles[i]}`, start: start[i].toFixed(digits), end: end[i].toFixed(digits), length: length.toFixed(digits),
  };
  const filled = tip.replace(/\{(tile|start|end|length)\}/g, (_, name) => values[name]);
  return { x0: start[i], x1: end[i], y0, y1, tip: filled, sites, core: null };
}

/**
 * The topmost target at a point. One narrower than `least` counts as that wide.
 * @param {Row[]} rows @param {number} x @param {number} y @param {number} least
 */
export function targetAt(rows, x, y, least) {
  for (const row of rows.filter(({ y0, y1 }) => y0 <= y && y <= y1).reverse()) {
    const before = countUpTo(row.start, x) - 1;
    for (const i of [before, before + 1].filter((i) => i >= 0 && i < row.start.length)) {
      const slack = Math.max(least - (row.end[i] - row.start[i]), 0) / 2;
      if (row.start[i] - slack <= x && x <= row.end[i] + slack) return row.target(i);
    }
  }
  return null;
}

/** The next target of the same lane, to the right (1) or the left (-1). @param {Row[]} rows @param {Target} from @param {number} way */
export function along(rows, from, way) {
  const near = rows.filter(({ y0 }) => y0 === Math.min(from.y0, from.y1)).flatMap((row) => {
    const upTo = countUpTo(row.start, from.x0), i = way > 0 ? upTo : upTo - (row.start[upTo - 1] === from.x0 ? 2 : 1);
    return i >= 0 && i < row.start.length ? [row.target(i)] : [];
  });
  return near.sort((a, b) => way * (a.x0 - b.x0))[0] ?? from;
}

/** The target nearest to `x` in the next lane below (1) or above (-1) `y`. @param {Row[]} rows @param {number} x @param {number} y @param {number} way */
export function across(rows, x, y, way) {
  const [level] = rows.map(({ y0 }) => y0).filter((y0) => way * (y0 - y) > 0).sort((a, b) => way * (a - b));
  const near = rows.filter(({ y0 }) => y0 === level).map((row) => row.target(Math.min(countUpTo(row.end, x), row.end.length - 1)));
  const distance = (/** @type {Target} */ { x0, x1 }) => Math.max(x0 - x, x - x1, 0);
  return near.sort((a, b) => distance(a) - distance(b))[0] ?? null;
}
