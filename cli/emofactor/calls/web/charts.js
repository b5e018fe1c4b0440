// A client's trend over the weeks, and a call's timeline.

const TREND_DAYS = 26 * WEEK_DAYS;
const SHORTEST_TREND_DAYS = 4 * WEEK_DAYS;
const TREND = { width: 224, height: 76, left: 26, right: 218, top: 6, bottom: 56 };
const TIMELINE = { height: 100, floor: 86, lowestBar: 4, tallestBar: 84, strip: 90 };

const colourOf = item => (isHigh(item) ? "var(--high)" : "var(--accent)");

function trendCalls(client, week) {
  return client.calls.filter(call => hasFigure(call) && call.day <= week && call.day > week - TREND_DAYS);
}

// All trends of a week have the same dates.
function trendStart(week) {
  const firstDays = clients.map(client => trendCalls(client, week).at(0)?.day ?? week);
  return firstDays.reduce((earliest, day) => Math.min(earliest, day), week - SHORTEST_TREND_DAYS);
}

function trend(client, { week, firstDay }) {
  const calls = trendCalls(client, week);
  if (!calls.length) return html("div", {});
  const { width, height, left, right, top, bottom } = TREND;
  const x = day => left + ((right - left) * (day - firstDay)) / (week - firstDay);
  const y = distress => bottom - (bottom - top) * distress;
  const words = call => `${dateText(call.day)}: ${distressText(call.distress)}`;

  const weekStart = x(week - WEEK_DAYS + 0.5);
  const weekArea = { x: weekStart, y: 1, width: width - weekStart, height: bottom + 4 };
  const shade = svg("rect", { ...weekArea, fill: "var(--accent-tint)" });
  const scale = [0, data.alarm, 1].flatMap(level => [
    svg("path", { d: `M${left} ${y(level)}H${width}`, stroke: "var(--line)" }),
    svg("text", { x: left - 7, y: y(level) + 4, "text-anchor": "end" }, String(level)),
  ]);
  const dates = [
    svg("text", { x: left, y: height - 2 }, shortDateText(firstDay)),
    svg("text", { x: width, y: height - 2, "text-anchor": "end" }, shortDateText(week)),
  ];
  const points = calls.map(call => `${x(call.day)},${y(call.distress)}`).join(" ");
  const line = svg("polyline", { points, fill: "none", stroke: "var(--other)" });
  const dots = calls.map(call => {
    const dot = { cx: x(call.day), cy: y(call.distress), r: 3, fill: colourOf(call) };
    return svg("circle", dot, svg("title", {}, words(call)));
  });
  const label = `Distress of the last calls. ${calls.slice(-8).map(words).join("; ")}`;
  const frame = { class: "trend", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label };
  return svg("svg", frame, shade, ...scale, ...dates, line, ...dots);
}

function barHeight(distress) {
  return TIMELINE.lowestBar + (TIMELINE.tallestBar - TIMELINE.lowestBar) * distress;
}

function segmentBar(call, [start, end, distress, sureness]) {
  const place = { x: start, width: Math.max(end - start, call.seconds / 500) };
  const span = `${clock(start)} to ${clock(end)}`;
  if (distress === undefined) {
    const strip = { ...place, y: TIMELINE.strip, height: TIMELINE.height - TIMELINE.strip, fill: "var(--other)" };
    return svg("rect", strip, svg("title", {}, `${span}: not scored`));
  }
  const height = barHeight(distress);
  const opacity = 0.25 + 0.75 * sureness;
  const bar = { ...place, y: TIMELINE.floor - height, height, fill: colourOf({ distress }), opacity };
  return svg("rect", bar, svg("title", {}, `${span}: distress ${distressText(distress)}, ${surenessText(sureness)}`));
}

function timeline(call) {
  const frame = {
    class: "timeline",
    viewBox: `0 0 ${call.seconds} ${TIMELINE.height}`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": "Timeline of the call. Its moments follow as buttons.",
  };
  const alarmLevel = TIMELINE.floor - barHeight(data.alarm);
  const alarmLine = svg("path", { d: `M0 ${alarmLevel}H${call.seconds}`, stroke: "var(--line)", "stroke-width": 1.5 });
  const bars = call.timeline.map(segment => segmentBar(call, segment));
  const times = [0, call.seconds / 2, call.seconds].map(seconds => html("span", {}, clock(seconds)));
  return html("div", {}, svg("svg", frame, alarmLine, ...bars), html("p", { class: "axis row spread soft" }, ...times));
}
