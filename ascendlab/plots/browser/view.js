// A whole view. It links its source and its panels, and holds the choices that they share. Python is never asked.

import { html } from "./elements.js";
import { Plot, zoomed } from "./plot.js";
import { Source } from "./source.js";
import { unpack } from "./unpack.js";

/** @import { Bars, Finding, Host, Model, PackedBars, Range, Target, View } from "./types.js" */

/** In microseconds: a few times the shortest instruction. */
const NARROWEST = 0.004;
/** In pixels: the top of the window, which a notebook's menus cover. */
const TOOLBARS = 90;

/** @param {string} text @param {() => void} action */
function button(text, action) {
  const element = html("button", { type: "button" }, text);
  element.addEventListener("click", action);
  return element;
}

/** @implements {Host} */
class Linked {
  /** @param {View} view @param {(bars: PackedBars) => Bars} unpackBars */
  constructor(view, unpackBars) {
    this.view = view;
    this.unpackBars = unpackBars;
    /** @type {Range} */
    this.window = this.whole = [0, 1];
    /** @type {Set<number>} The sites whose bars and buffers are marked. */
    this.marked = new Set();
    this.blocks = view.blocks ?? [];
    /** @type {Plot[]} Those of the chosen cores. */
    this.own = [];
    this.common = view.panels.map((panel) => new Plot(panel, this));
    this.source = view.source && new Source(view.source, this, view.words?.source ?? "");
    const options = this.blocks.map(({ name }) => html("option", {}, name));
    this.menu = html("select", { "aria-label": view.words?.core }, ...options);
    this.menu.addEventListener("change", () => this.choose([this.menu.selectedIndex]));
    this.cores = html("div");
    this.pictures = html("div", { class: "al-pictures" }, ...this.tools(), this.cores, ...this.common.map(({ element }) => element));
    this.tip = html("div", { class: "al-tip", role: "status" });
    this.element = html(
      "div", { class: "al-view", "data-lm-suppress-shortcuts": "true" }, // so that JupyterLab leaves the keys alone
      html("div", { class: "al-heading" }, view.heading ?? ""),
      ...(view.notes ?? []).map((note) => html("div", { class: "al-note" }, note)),
      ...(view.findings ?? []).map((finding) => this.entry(finding)),
      html("div", { class: view.source && view.blocks ? "al-body al-both" : "al-body" }, this.source?.element ?? "", this.pictures),
      this.tip,
    );
  }

  /** Call it once the element is on the page. */
  open() {
    if (this.blocks.length) this.choose([this.view.block ?? 0]);
    else this.draw();
    this.source?.revealCostliest();
    this.source?.mark(this.view.marked ?? []);
  }

  tools() {
    const { words } = this.view;
    if (!words || !this.blocks.length) return [];
    const buttons = [
      button(words.zoomIn, () => this.move(zoomed(this.window, 0.5))),
      button(words.zoomOut, () => this.move(zoomed(this.window, 2))),
      button(words.whole, () => this.move(this.whole)),
    ];
    const menu = this.blocks.length > 1 ? this.menu : "";
    return [html("div", { class: "al-tools" }, menu, ...buttons), html("div", { class: "al-help" }, words.help)];
  }

  /** @param {Finding} finding */
  entry(finding) {
    const summary = html("summary", {}, finding.heading);
    summary.addEventListener("click", () => {
      this.marked = new Set();
      this.choose(finding.blocks, finding);
      this.source?.mark(finding.sites);
    });
    const name = finding.severe ? "al-finding al-severe" : "al-finding";
    return html("details", { class: name }, summary, html("pre", {}, finding.details));
  }

  /** Show some blocks of cores, and the ends of a finding on them. @param {number[]} chosen @param {Finding} [finding] */
  choose(chosen, finding) {
    const blocks = chosen.map((index) => this.blocks[index]);
    const endsOn = (/** @type {number} */ core) => (finding?.ends ?? []).filter((end) => end.core === core).map(({ mark }) => mark);
    const timelines = blocks.flatMap(({ timelines, cores }) => timelines.map((panel, i) => new Plot(panel, this, endsOn(cores[i]))));
    this.own = [...timelines, ...blocks[0].memories.map((panel) => new Plot(panel, this))];
    this.cores.replaceChildren(...this.own.map(({ element }) => element));
    this.menu.selectedIndex = chosen[0];
    const edges = timelines.flatMap(({ panel }) => [...(panel.whole ?? []), ...panel.x_range]);
    this.whole = [Math.min(...edges), Math.max(...edges)];
    this.move(finding?.window ?? timelines[0].panel.x_range, false);
    this.draw();
  }

  /** @param {Plot[]} plots */
  draw(plots = [...this.own, ...this.common]) {
    this.width = this.pictures.clientWidth;
    for (const plot of plots) plot.draw(this.width);
  }

  /** Set the window of time, within the whole run. @param {Range} window */
  move([low, high], redraw = true) {
    const [first, last] = this.whole, length = Math.max(high - low, NARROWEST);
    if (redraw && length > high - low) low = (this.window[0] + this.window[1] - length) / 2;
    const start = Math.min(Math.max(low, first), last - length);
    this.window = length >= last - first ? this.whole : [start, start + length];
    if (redraw) this.draw(this.own.filter(({ panel }) => panel.whole));
  }

  /** @param {Target | null} target */
  pick(target) {
    const block = this.blocks.findIndex(({ cores }) => cores.includes(target?.core ?? -1));
    this.show(target?.sites ?? [], []);
    if (block >= 0 && this.blocks.length > 1) this.choose([block]);
  }

  /** @param {number | null} site */
  pickLine(site) {
    const sites = site === null ? [] : [site];
    this.show(sites, sites);
  }

  /** @param {number[]} lines to mark in the source @param {number[]} sites whose shapes to mark */
  show(lines, sites) {
    this.marked = new Set(sites);
    for (const plot of [...this.own, ...this.common]) plot.picked = null;
    this.source?.mark(lines.length ? lines : this.view.marked ?? []);
    this.draw();
  }

  /** @param {string} text @param {number[]} sites whose source to quote @param {DOMRect} near */
  tell(text, sites, near) {
    const quoted = sites.flatMap((site) => this.source?.lines.get(site)?.line.text.trim() ?? []);
    this.tip.replaceChildren(text, ...quoted.map((line) => html("div", { class: "al-code" }, line)));
    const frame = this.element.getBoundingClientRect(), { offsetWidth, offsetHeight } = this.tip;
    const above = near.top - 8 - offsetHeight, fits = above >= Math.max(frame.top, TOOLBARS);
    this.tip.style.left = `${Math.max(Math.min(near.left - frame.left + 8, frame.width - offsetWidth), 0)}px`;
    this.tip.style.top = `${(fits ? above : near.bottom + 8) - frame.top}px`;
  }

  hush() {
    this.tip.replaceChildren();
  }
}

/**
 * Keep an element painted with the latest of the views given to the result. It never grows shorter, so a page does not jump.
 * @param {HTMLElement} element
 */
function painter(element) {
  /** @type {Linked | null} */
  let shown = null;
  let latest = 0;
  element.classList.add("al-frame");
  new ResizeObserver(() => {
    if (!shown || [0, shown.width].includes(shown.pictures.clientWidth)) return;
    element.style.minHeight = "";
    if (shown.width) shown.draw();
    else shown.open(); // it was not on the page until now
  }).observe(element);
  return async (/** @type {BufferSource} */ packed) => {
    const turn = ++latest, [view, unpackBars] = await unpack(packed);
    if (turn !== latest) return;
    element.style.minHeight = `${element.offsetHeight}px`;
    shown = new Linked(view, unpackBars);
    element.replaceChildren(shown.element);
    shown.open();
    element.dispatchEvent(new Event("painted", { bubbles: true }));
  };
}

/** For a page of its own. */
export function showEmbedded() {
  for (const element of document.querySelectorAll("div")) {
    const { view } = element.dataset;
    if (view) painter(element)(Uint8Array.from(atob(view), (letter) => letter.charCodeAt(0)));
  }
}

/** For anywidget. */
export default {
  /** @param {{model: Model, el: HTMLElement}} widget */
  render({ model, el }) {
    const show = painter(el), update = () => show(model.get("scene"));
    model.on("change:scene", update);
    update();
    return () => model.off("change:scene", update);
  },
};
