// The plain data that Python sends. plots/scene.py explains the shapes, and plots/linked.py makes a View.

export type Range = [number, number];
export type Tick = [number, string];

export interface Area { x0: number; x1: number; y0: number; y1: number }
export interface Box extends Area {
  fill: string | null; edge: string | null; hatch: string | null;
  tip: string; sites: number[]; core: number | null;
}
export interface Line { points: Range[]; colour: string; width: number; dashed: boolean; arrow: boolean }
export interface Label {
  x: number; y: number; text: string; align: "left" | "center" | "right"; colour: string; size: number; mono: boolean;
  room: number; shorter: string[];
}
export interface Mark { x: number; y: number; colour: string; cross: boolean; size: number }
export interface Key { text: string; fill: string | null; hatch: string | null }
export interface Style {
  fills: string[]; inks: string[]; labels: string[]; tip: string; sites: number[]; gap: boolean; source: number | null;
}
export interface PackedBars { y0: number; y1: number; at: number; count: number; scale: number }
export interface Bars {
  y0: number; y1: number; start: Float64Array; end: Float64Array; kinds: Float64Array; tiles: Float64Array;
  styles: Style[];
}

export interface Panel {
  title: string; alert: string; keys: Key[]; height: number; framed: boolean;
  x_range: Range; y_range: Range; x_label: string; x_ticks: Tick[]; y_ticks: Tick[];
  boxes: Box[]; lines: Line[]; labels: Label[]; marks: Mark[]; bars: PackedBars[]; whole: Range | null;
}

export interface SourceLine {
  number: number; text: string; site: number | null; tip: string; cost?: string; share?: number;
}
export interface SourceFile { label: string; lines: SourceLine[] }
export interface Finding {
  heading: string; details: string; severe: boolean; sites: number[]; blocks: number[]; window: Range;
  ends: { core: number; mark: Mark }[];
}
export interface Block { name: string; cores: number[]; timelines: Panel[]; memories: Panel[] }
export interface View {
  panels: Panel[]; styles: Style[]; words?: Record<string, string>; heading?: string; notes?: string[];
  source?: SourceFile[]; marked?: number[]; findings?: Finding[]; blocks?: Block[]; block?: number;
}

// What the modules share.

/** Something that can be pointed at. */
export interface Target extends Area { tip: string; sites: number[]; core: number | null }
/** Targets side by side, in order. */
export interface Row {
  y0: number; y1: number; start: ArrayLike<number>; end: ArrayLike<number>; target(index: number): Target;
}
/** What a panel or the source asks of the view that holds it. */
export interface Host {
  window: Range; marked: Set<number>;
  unpackBars(packed: PackedBars): Bars;
  tell(tip: string, sites: number[], near: DOMRect): void;
  hush(): void;
  pick(target: Target | null): void;
  pickLine(site: number | null): void;
  move(window: Range): void;
}
export interface Model {
  get(name: "scene"): DataView<ArrayBuffer>;
  on(event: string, listener: () => void): void;
  off(event: string, listener: () => void): void;
}
