// The kernel's source, with each line's cost. Lines that made a call can be pointed at and picked.

import { html, onKeys } from "./elements.js";

/** @import { Host, SourceFile, SourceLine } from "./types.js" */

export class Source {
  /** @param {SourceFile[]} files @param {Host} host @param {string} name for screen readers */
  constructor(files, host, name) {
    this.host = host;
    /** @type {Map<number, {line: SourceLine, element: HTMLElement}>} By site, from the top down. */
    this.lines = new Map();
    /** @type {number | null} The site that the arrow keys or the pointer last reached. */
    this.pointed = null;
    const rows = files.flatMap(({ label, lines }) => [
      html("div", { class: "al-file" }, label),
      ...lines.map((line, i) => this.row(line, i > 0 && line.number > lines[i - 1].number + 1)),
    ]);
    const role = { role: "listbox", tabindex: 0, "aria-label": name, "aria-multiselectable": "true" };
    this.element = html("div", { class: "al-source", ...role }, html("div", {}, ...rows));
    const pick = () => host.pickLine(this.pointed);
    onKeys(this.element, {
      ArrowDown: () => this.step(1), ArrowUp: () => this.step(-1), Enter: pick, " ": pick,
      Escape: () => { this.point(null); pick(); },
    });
    for (const event of ["blur", "pointerleave"]) this.element.addEventListener(event, () => this.pointed === null || this.point(null));
  }

  /** @param {SourceLine} line @param {boolean} afterBreak */
  row(line, afterBreak) {
    const { site, number, text, cost, share } = line;
    const element = html(
      "div", { class: afterBreak ? "al-line al-break" : "al-line", role: site === null ? null : "option" },
      html("span", { class: "al-cost", style: `--al-share:${100 * (share ?? 0)}%` }, cost ?? ""),
      html("span", { class: "al-number" }, `${number}`), html("span", { class: "al-code" }, text),
    );
    element.addEventListener("pointerenter", () => this.point(site));
    element.addEventListener("click", () => this.host.pickLine(site));
    if (site !== null) this.lines.set(site, { line, element });
    return element;
  }

  /** @param {number | null} site */
  point(site) {
    this.pointed = site;
    for (const [each, { element }] of this.lines) element.classList.toggle("al-pointed", each === site);
    const found = this.lines.get(site ?? -1);
    if (!found?.line.tip) return this.host.hush();
    const { top, height } = found.element.getBoundingClientRect(), { right } = this.element.getBoundingClientRect();
    this.host.tell(found.line.tip, [], new DOMRect(right, top, 0, height));
  }

  /** @param {number} way */
  step(way) {
    const sites = [...this.lines.keys()];
    const site = sites[sites.indexOf(this.pointed ?? -1) + way] ?? this.pointed ?? sites[0];
    this.reveal(site);
    this.point(site);
  }

  /** @param {number[]} sites the most telling first */
  mark(sites) {
    for (const [site, { element }] of this.lines) element.setAttribute("aria-selected", `${sites.includes(site)}`);
    for (const site of [...sites].reverse()) this.reveal(site);
  }

  /** Site 0 does not count, since it only carries the start-up. */
  revealCostliest() {
    const costly = [...this.lines].filter(([site, { line }]) => site && line.share);
    const [first] = costly.sort(([, a], [, b]) => (b.line.share ?? 0) - (a.line.share ?? 0));
    if (first) this.reveal(first[0]);
  }

  /** Scroll the source, and not the page. @param {number} site */
  reveal(site) {
    const line = this.lines.get(site)?.element, pane = this.element;
    if (!line) return;
    const below = line.offsetTop + line.offsetHeight - pane.scrollTop - pane.clientHeight;
    if (below > 0) pane.scrollTop += below + 2 * line.offsetHeight;
    else if (line.offsetTop < pane.scrollTop) pane.scrollTop = line.offsetTop - 2 * line.offsetHeight;
  }
}
