// Where states and arrows go. Both layouts are columns, read from left to right.

/**
 * @typedef {object} Box
 * @property {number} state An index into `data.states`.
 * @property {string[]} lines
 * @property {number} x The left edge.
 * @property {number} y The middle.
 * @property {number} width
 * @property {number} height
 *
 * @typedef {{ from: Box, to: Box, steps: State["steps"], isLabelled: boolean }} Arrow
 * @typedef {{ boxes: Box[], arrows: Arrow[], caption: string, leftOut: number }} Scene
 */

const LETTER = 7.25;
const LINE = 15;
const OVERVIEW_STATES = 400;
const OVERVIEW_LINES = 4;
/** An overview of so few states has room to show more of each. */
const FEW_STATES = 40;
const FEW_STATES_LINES = 12;
const NEIGHBOURS = 24;
const BOX_LETTERS = 40;
const LABEL_LETTERS = 44;

/**
 * @param {number} state
 * @param {string[]} lines
 * @param {number} most
 * @returns {Box}
 */
function box(state, lines, most) {
  const shown = lines.length > most ? [...lines.slice(0, most - 1), `… ${lines.length - most + 1} more`] : lines;
  const cut = shown.map((line) => shorten(line, BOX_LETTERS));
  const width = Math.max(4, ...cut.map((line) => line.length)) * LETTER + 20;
  return { state, lines: cut, x: 0, y: 0, width, height: Math.max(1, cut.length) * LINE + 12 };
}

/**
 * What a box says of a state: all of it, or how it differs from another.
 * @param {number} state
 * @param {number} [other]
 */
function boxLines(state, other) {
  const rows = compare(data.states[state], data.states[other ?? state]);
  const shown = rows.filter((row) => other === undefined || row.changed);
  return shown.map(({ path, now = "(absent)", was = "", changed }) => {
    const isTooLong = path.length + 2 + now.length > BOX_LETTERS;
    return `${path}: ${changed && isTooLong ? fromDifference(now, was) : now}`;
  });
}

/**
 * A value from the element at which it first differs from another.
 * @param {string} value
 * @param {string} other
 */
function fromDifference(value, other) {
  let same = 0;
  while (same < value.length && value[same] === other[same]) same++;
  const comma = value.lastIndexOf(", ", same);
  return comma < 0 ? value : `…${value.slice(comma + 1)}`;
}

/**
 * Stacks each column around y = 0, with `gap` between columns.
 * @param {Box[][]} columns
 * @param {number} gap
 */
function stack(columns, gap) {
  let x = 0;
  for (const column of columns.filter((boxes) => boxes.length > 0)) {
    const width = Math.max(...column.map((each) => each.width));
    let y = -column.reduce((sum, each) => sum + each.height + 10, -10) / 2;
    for (const each of column) {
      Object.assign(each, { x, y: y + each.height / 2, width });
      y += each.height + 10;
    }
    x += width + gap;
  }
}

/**
 * A state's steps to other states, by target.
 * @param {number} state
 */
function stepsByTarget(state) {
  /** @type {Map<number, State["steps"]>} */
  const targets = new Map();
  for (const step of data.states[state].steps) {
    if (step[0] >= 0 && step[0] !== state) targets.set(step[0], [...(targets.get(step[0]) ?? []), step]);
  }
  return targets;
}

/**
 * The first states, a column to a depth. Each sits near the states that lead to it.
 * @returns {Scene}
 */
function overview() {
  const first = data.states.filter((state, index) => index < OVERVIEW_STATES && state.id === index);
  const most = first.length <= FEW_STATES ? FEW_STATES_LINES : OVERVIEW_LINES;
  // Wide states would all begin alike, so they say how they differ from the first.
  const isWide = first.some((state) => state.rows.length > most);
  const boxes = first.map((_, index) => box(index, boxLines(index, isWide && index > 0 ? 0 : undefined), most));
  const arrows = boxes.flatMap((from) => {
    const targets = [...stepsByTarget(from.state)].filter(([to]) => to < boxes.length);
    return targets.map(([to, steps]) => ({ from, to: boxes[to], steps, isLabelled: false }));
  });
  /** @type {Box[][]} */
  const columns = [];
  for (const each of boxes) (columns[first[each.state].depth] ??= []).push(each);
  /** @type {Box[][]} */
  const parents = boxes.map(() => []);
  for (const { from, to } of arrows) {
    if (first[from.state].depth < first[to.state].depth) parents[to.state].push(from);
  }
  for (const column of columns) {
    for (const each of column) {
      each.y = parents[each.state].reduce((sum, parent) => sum + parent.y, 0) / (parents[each.state].length || 1);
    }
    stack([column.sort((a, b) => a.y - b.y)], 0);
  }
  stack(columns, 90);
  const caption = isWide ? "States by depth, each with how it differs from the first." : "States by depth.";
  return { boxes, arrows, caption, leftOut: data.total - boxes.length };
}

/**
 * One state, between those that lead to it and those that it leads to.
 * @param {number} state
 * @param {number} [before] The state that the reader came from, which is never left out.
 * @returns {Scene}
 */
function neighbourhood(state, before) {
  const centre = box(state, boxLines(state), 24);
  const sources = data.states.flatMap((other, index) => {
    const steps = index === state ? [] : other.steps.filter(([to]) => to === state);
    return steps.length > 0 ? [{ index, steps }] : [];
  });
  sources.sort((a, b) => Number(b.index === before) - Number(a.index === before));
  const targets = [...stepsByTarget(state)].map(([index, steps]) => ({ index, steps }));
  const [into, outOf] = [sources, targets].map((side) => side.slice(0, NEIGHBOURS));
  const [left, right] = [into, outOf].map((side) => side.map(({ index }) => box(index, boxLines(index, state), 3)));
  const arrows = [
    ...into.map(({ steps }, row) => ({ from: left[row], to: centre, steps, isLabelled: false })),
    ...outOf.map(({ steps }, row) => ({ from: centre, to: right[row], steps, isLabelled: true })),
  ];
  stack([left, [centre], right], 60);
  const room = Math.max(0, ...arrows.map((arrow) => (arrow.isLabelled ? arrowLabel(arrow).length : 0)));
  for (const each of right) each.x += room * 6.1;
  const leftOut = sources.length + targets.length - into.length - outOf.length;
  return { boxes: [...left, centre, ...right], arrows, caption: "Neighbours show only what differs.", leftOut };
}

/** @param {Arrow} arrow */
function arrowLabel({ steps }) {
  const others = steps.length > 1 ? ` +${steps.length - 1}` : "";
  return shorten(data.labels[steps[0][1]].call, LABEL_LETTERS) + others;
}

/**
 * An SVG path for an arrow. A labelled one ends in a level stretch, for its label to sit on.
 * @param {Arrow} arrow
 */
function route({ from, to, isLabelled }) {
  const right = from.x + from.width;
  if (isLabelled) return `M${right} ${from.y}C${right + 30} ${from.y} ${right + 15} ${to.y} ${right + 45} ${to.y}H${to.x}`;
  if (to.x === from.x) {
    const bulge = right + Math.min(70, 20 + Math.abs(to.y - from.y) / 6);
    return `M${right} ${from.y}C${bulge} ${from.y} ${bulge} ${to.y} ${right} ${to.y}`;
  }
  const [start, end, shift] = to.x > from.x ? [right, to.x, 0] : [from.x, to.x + to.width, 7];
  const middle = (start + end) / 2;
  return `M${start} ${from.y + shift}C${middle} ${from.y + shift} ${middle} ${to.y + shift} ${end} ${to.y + shift}`;
}
