// Columns of bars as the few shapes that a window can show. `flattened` in scene.py does the same for still pictures.

/** @import { Bars, Range, Style } from "./types.js" */
/** @typedef {{x0: number, x1: number, style: Style, tile: number, count: number, busy: number, marked: boolean}} Stretch */

/** In pixels: a narrower bar is joined to its neighbours. */
export const THIN = 4;

/**
 * How many of the sorted values are at most `value`.
 * @param {ArrayLike<number>} values @param {number} value
 */
export function countUpTo(values, value) {
  let low = 0, high = values.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The bars in a window, with thin neighbours joined. A stretch of several tiles has the tile -1.
 * @param {Bars} bars @param {Range} window @param {number} thin in x @param {Set<number>} marked sites
 */
export function joined({ start, end, kinds, tiles, styles }, [low, high], thin, marked) {
  const isMarked = marked.size ? styles.map((style) => isMarkedBy(style, marked)) : [];
  /** @type {Stretch[]} */
  const stretches = [];
  /** @type {Stretch | null} */
  let open = null;
  for (let i = countUpTo(end, low); i < start.length && start[i] < high; i++) {
    const length = end[i] - start[i], mine = isMarked[kinds[i]] === true;
    const close = open && length < thin && start[i] - open.x1 < thin;
    if (open && close && (open.x1 - open.x0 < thin || (mine === open.marked && (open.tile < 0 || open.tile === tiles[i])))) {
      if (open.tile !== tiles[i]) open.tile = -1;
      open.x1 = end[i];
      open.count += 1;
      open.busy += length;
      open.marked ||= mine;
    } else {
      const style = styles[kinds[i]];
      /** @type {Stretch} */
      const stretch = { x0: start[i], x1: end[i], style, tile: tiles[i], count: 1, busy: length, marked: mine };
      stretches.push(stretch);
      open = length < thin ? stretch : null;
    }
  }
  return stretches;
}

/** A line marks its bars, and the gaps that wait there. @param {Style} style @param {Set<number>} marked */
function isMarkedBy({ sites, gap }, marked) {
  return (gap ? sites.slice(0, 1) : sites).some((site) => marked.has(site));
}
