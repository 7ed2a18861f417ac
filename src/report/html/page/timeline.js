// A concurrent history: a lane to a client, and a line through the order that was found.

const LANE = 56;

/**
 * The x of each instant. Only the order of instants means anything, so each bar gets the room
 * that its text needs.
 * @param {TimedCall[]} calls
 */
function instants(calls) {
  const x = new Map();
  let right = -8;
  for (const instant of [...new Set(calls.flatMap((call) => [call.start, call.end]))].sort((a, b) => a - b)) {
    right += 16;
    for (const { start, call, response } of calls.filter(({ end }) => end === instant)) {
      right = Math.max(right, x.get(start) + Math.min(LABEL_LETTERS, Math.max(call.length, response.length)) * 6.7 + 44);
    }
    x.set(instant, right);
  }
  return /** @type {(instant: number) => number} */ ((instant) => x.get(instant));
}

/**
 * @param {TimedCall} call
 * @param {TimedCall | undefined} previous
 */
function describeCall(call, previous) {
  const unplaced = call.lost ? "Its response was lost, and the order does not need it." : "It is not in the order.";
  const place = call.order === null ? unplaced : `It is number ${call.order} in the order.`;
  const parts = [html("h4", "", html("code", "", call.call)), html("pre", "", call.response)];
  const verdict = call.why ? html("pre", "why", `It cannot come next: ${call.why}`) : html("p", "muted", place);
  if (call.state === null) return [...parts, verdict];
  return [...parts, verdict, valueTable(data.states[call.state], data.states[previous?.state ?? call.state])];
}

/** @param {Timeline} timeline */
function drawTimeline({ title, note, lanes, calls }) {
  const x = instants(calls);
  const ordered = calls.filter((call) => call.order !== null).sort((a, b) => Number(a.order) - Number(b.order));
  const detail = html("div", "detail");
  detail.setAttribute("aria-live", "polite");
  const bars = calls.map((call) => {
    const kind = call.why ? "refused" : call.order === null ? "unplaced" : "placed";
    const pick = () => {
      for (const other of bars) other.setAttribute("aria-pressed", `${other === bar}`);
      detail.replaceChildren(...describeCall(call, ordered[ordered.indexOf(call) - 1]));
    };
    const mark = html("b", "", call.why ? "✗" : `${call.order ?? "?"}`);
    const bar = button(`bar ${kind}${call.lost ? " lost" : ""}`, pick, mark, html("code", "", call.call), html("code", "muted", call.response));
    Object.assign(bar.style, { left: `${x(call.start)}px`, width: `${x(call.end) - x(call.start)}px`, top: `${call.lane * LANE + 7}px` });
    return bar;
  });

  let reached = 0;
  const points = ordered.map((call) => {
    // A lost call can take effect at any later time.
    reached = Math.min(call.lost ? Infinity : x(call.end) - 2, Math.max(reached + 10, x(call.start) + 16));
    return [reached, call.lane * LANE + 7];
  });
  const [width, height] = [Math.max(0, ...calls.map((call) => x(call.end))) + 16, lanes.length * LANE];
  const dots = points.map(([cx, cy]) => svg("circle", { cx, cy, r: 3.5 }));
  const layer = { width, height, "aria-hidden": "true" };
  const line = svg("svg", layer, svg("polyline", { points: points.join(" ") }));
  const track = html("div", "track", line, ...bars, svg("svg", { ...layer, class: "dots" }, ...dots));
  const names = html("div", "lanes", ...lanes.map((lane) => html("div", "", shorten(lane, 20))));
  byId("timelines").append(html("article", "card timeline", html("h3", "", title), html("p", "muted", note), html("div", "chart", names, track), detail));

  const first = bars[Math.max(0, calls.findIndex((call) => call.why))];
  first?.click();
  track.scrollLeft = (first?.offsetLeft ?? 0) - track.clientWidth * 0.6;
}
