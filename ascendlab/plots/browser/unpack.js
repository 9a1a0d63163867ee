// The reverse of `pack` in __init__.py.

/** @import { Bars, PackedBars, View } from "./types.js" */

/**
 * A view, and a function that gives the columns of its bars. Those are decoded only when they are shown.
 * @param {BufferSource} packed
 * @returns {Promise<[View, (bars: PackedBars) => Bars]>}
 */
export async function unpack(packed) {
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = await new Response(stream).arrayBuffer();
  const length = new DataView(bytes).getUint32(0, true);
  /** @type {View} */
  const view = JSON.parse(new TextDecoder().decode(new Uint8Array(bytes, 4, length)));
  const differences = new Int32Array(bytes, 4 + length);

  /** @param {number} at @param {number} count */
  function column(at, count) {
    const values = new Float64Array(count);
    for (let i = 0, sum = 0; i < count; i++) values[i] = sum += differences[at + i];
    return values;
  }

  /** @param {PackedBars} bars */
  function unpackBars({ y0, y1, at, count, scale }) {
    const edges = column(at, 2 * count), start = new Float64Array(count), end = new Float64Array(count);
    for (let i = 0; i < count; i++) {
      start[i] = edges[2 * i] / scale;
      end[i] = edges[2 * i + 1] / scale;
    }
    const kinds = column(at + 2 * count, count), tiles = column(at + 3 * count, count);
    return { y0, y1, start, end, kinds, tiles, styles: view.styles };
  }

  return [view, unpackBars];
}
