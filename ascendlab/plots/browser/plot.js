// One panel on the page: its headings, its picture, and what the pointer and the keys do there.

import { html, onKeys, svg } from "./elements.js";
import { Axes, hatched, paint } from "./paint.js";
import { across, along, rowsOf, targetAt } from "./targets.js";

/** @import { Host, Key, Mark, Panel, Range, Target } from "./types.js" */

/** A window, scaled about one of its points. @param {Range} window @param {number} factor @returns {Range} */
export function zoomed([low, high], factor, about = (low + high) / 2) {
  return [about - (about - low) * factor, about + (high - about) * factor];
}

/** @param {Key} key */
function legendEntry({ text, fill, hatch }) {
  const place = { x: 0, y: 0, width: 13, height: 9 };
  const patch = svg("rect", { ...place, fill, stroke: "var(--al-light)" });
  const swatch = svg("svg", { width: 13, height: 9 }, patch, ...(hatch ? [hatched(place, hatch)] : []));
  return html("span", {}, fill ? swatch : "", text);
}

export class Plot {
  /** @param {Panel} panel @param {Host} host @param {Mark[]} ends of the chosen finding */
  constructor(panel, host, ends = []) {
    this.panel = panel;
    this.host = host;
    this.ends = ends;
    this.columns = panel.bars.map(host.unpackBars);
    this.rows = rowsOf(panel.boxes, this.columns);
    this.axes = new Axes(panel, panel.x_range, 0);
    /** @type {Target | null} What the pointer or the arrow keys last reached. */
    this.pointed = null;
    /** @type {Target | null} */
    this.picked = null;
    this.outlines = svg("g");
    const live = this.rows.length > 0;
    const role = { role: live ? "application" : "img", tabindex: live ? 0 : null, "aria-label": panel.title };
    this.picture = svg("svg", { class: "al-plot", height: this.axes.outerHeight, ...role });
    this.element = html(
      "div", { class: panel.whole ? "al-panel al-zooms" : "al-panel" },
      html("div", { class: "al-title" }, panel.title), html("div", { class: "al-alert" }, panel.alert),
      html("div", { class: "al-keys" }, ...panel.keys.map(legendEntry)), this.picture,
      html("div", { class: "al-axis" }, panel.x_label),
    );
    if (live) this.listenToKeys();
    if (live) this.listenToPointer();
  }

  /** @param {number} width */
  draw(width) {
    this.axes = new Axes(this.panel, this.panel.whole ? this.host.window : this.panel.x_range, width);
    this.picture.replaceChildren(paint(this.axes, this.columns, this.host.marked, this.ends), this.outlines);
    this.outline();
  }

  outline() {
    const { axes } = this, frame = { x: axes.left, y: axes.top, width: axes.width, height: this.panel.height };
    const shown = Object.entries({ "al-picked": this.picked, "al-pointed": this.pointed });
    const rectangles = shown.flatMap(([name, area]) => (area ? [axes.outline(area, name)] : []));
    this.outlines.replaceChildren(svg("svg", frame, ...rectangles));
  }

  /** @param {Target | null} target @param {number} [clientX] */
  point(target, clientX) {
    this.pointed = target;
    this.outline();
    if (!target) return this.host.hush();
    const { left, top } = this.picture.getBoundingClientRect(), { x, y, height } = this.axes.rectangle(target);
    const near = new DOMRect(clientX ?? left + this.axes.left + x, top + this.axes.top + y, 0, height);
    this.host.tell(target.tip, target.sites.slice(0, 1), near);
  }

  /** @param {Target | null} target */
  pick(target) {
    this.host.pick(target);
    this.picked = target;
    this.outline();
  }

  /** @param {MouseEvent} event */
  under(event) {
    const { left, top } = this.picture.getBoundingClientRect();
    const [x, y] = this.axes.point(event.clientX - left, event.clientY - top);
    const inside = x >= this.axes.range[0] && x <= this.axes.range[1];
    return { x, inside, target: inside ? targetAt(this.rows, x, y, 3 * this.axes.pixel) : null };
  }

  listenToPointer() {
    const { picture, host } = this;
    /** @type {{x: number, window: Range} | null} */
    let grip = null;
    let dragged = false;
    picture.addEventListener("pointerdown", (event) => {
      dragged = false;
      if (!this.panel.whole || event.button) return;
      grip = { x: event.clientX, window: host.window };
      picture.setPointerCapture(event.pointerId);
    });
    picture.addEventListener("lostpointercapture", () => (grip = null));
    picture.addEventListener("pointermove", (event) => {
      dragged ||= grip !== null && Math.abs(event.clientX - grip.x) > 3;
      if (!grip || !dragged) return this.point(this.under(event).target, event.clientX);
      const shift = (grip.x - event.clientX) * this.axes.pixel;
      this.point(null);
      host.move([grip.window[0] + shift, grip.window[1] + shift]);
    });
    picture.addEventListener("pointerleave", () => this.point(null));
    // A redraw between the press and the release would lose a "click".
    picture.addEventListener("pointerup", (event) => dragged || event.button || this.pick(this.under(event).target));
    if (!this.panel.whole) return;
    picture.addEventListener("wheel", (event) => {
      const { x, inside } = this.under(event), [low, high] = host.window;
      if (!inside) return;
      const scale = event.deltaMode ? 30 : 1, shift = event.deltaX * scale * this.axes.pixel;
      const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
      host.move(sideways ? [low + shift, high + shift] : zoomed(host.window, 1.004 ** (event.deltaY * scale), x));
      if (event.deltaY < 0 || host.window[0] !== low || host.window[1] !== high) event.preventDefault();
      this.point(this.under(event).target, event.clientX);
    }, { passive: false });
  }

  listenToKeys() {
    const { host, rows } = this;
    const first = () => across(rows, this.axes.range[0], -Infinity, 1);
    const sideways = (/** @type {number} */ way) => () => this.reach(this.pointed ? along(rows, this.pointed, way) : first());
    const upright = (/** @type {number} */ way) => () => {
      const from = this.pointed;
      this.reach(from ? across(rows, Math.max(from.x0, this.axes.range[0]), from.y0, way) ?? from : first());
    };
    const moving = (/** @type {(window: Range) => Range} */ change) => () => {
      if (this.panel.whole) host.move(change(host.window));
      this.point(this.pointed);
    };
    const zoom = (/** @type {number} */ factor) => moving((window) => {
      const middle = this.pointed && (this.pointed.x0 + this.pointed.x1) / 2;
      return zoomed(window, factor, middle !== null && middle > window[0] && middle < window[1] ? middle : undefined);
    });
    const pan = (/** @type {number} */ part) => moving(([low, high]) => [low + (high - low) * part, high + (high - low) * part]);
    onKeys(this.picture, {
      ArrowRight: sideways(1), ArrowLeft: sideways(-1), ArrowDown: upright(1), ArrowUp: upright(-1),
      "Shift+ArrowRight": pan(0.25), "Shift+ArrowLeft": pan(-0.25),
      "+": zoom(0.5), "=": zoom(0.5), "-": zoom(2), 0: moving(() => [-Infinity, Infinity]),
      Enter: () => this.pick(this.pointed), " ": () => this.pick(this.pointed),
      Escape: () => { this.point(null); this.pick(null); },
    });
    this.picture.addEventListener("blur", () => this.pointed && this.point(null));
  }

  /** Point at a target, and pan to it if it is out of sight. @param {Target | null} target */
  reach(target) {
    const [low, high] = this.host.window;
    if (target && this.panel.whole && (target.x0 >= high || target.x1 <= low)) {
      const middle = target.x0 >= high ? target.x0 : target.x1;
      this.host.move([middle - (high - low) / 2, middle + (high - low) / 2]);
    }
    this.point(target);
  }
}
