// The weeks to choose from, and how each client stands in one. A week is known by its last day.

const WEEK_DAYS = 7;
const FIRST_SHOWN_WEEK = dayOf(data.week);
const STANDINGS = ["high", "low", "no-figure", "no-call"];  // in the order of the list

function weekOf(day) {
  return FIRST_SHOWN_WEEK + WEEK_DAYS * Math.ceil((day - FIRST_SHOWN_WEEK) / WEEK_DAYS);
}

function weekText(week) {
  return `${shortDateText(week - WEEK_DAYS + 1)} to ${dateText(week)}`;
}

// The weeks that have calls, the latest first.
function weeksWithCalls() {
  const counts = new Map([[FIRST_SHOWN_WEEK, 0]]);
  for (const call of clients.flatMap(client => client.calls).filter(call => call.date)) {
    const week = weekOf(call.day);
    counts.set(week, (counts.get(week) ?? 0) + 1);
  }
  const weeks = Array.from(counts, ([week, calls]) => ({ week, calls }));
  return weeks.sort((one, other) => other.week - one.week);
}

// `call` is the one to hear first. `distress` is null unless the week has a figure.
function summaryOf(client, week) {
  const calls = client.calls.filter(call => weekOf(call.day) === week);
  const scored = calls.filter(hasFigure);
  if (scored.length) {
    const call = scored.reduce((highest, own) => (own.distress >= highest.distress ? own : highest));
    const unscored = calls.length - scored.length;
    const note = joined(
      dateText(call.day),
      scored.length > 1 && `highest of ${scored.length} calls`,
      unscored && `${unscored} more without a figure`,
    );
    return { client, call, note, distress: call.distress, standing: isHigh(call) ? "high" : "low" };
  }
  if (calls.length) {
    const call = calls.findLast(own => own.recording) ?? calls.at(-1);
    const note = joined(dateText(call.day), `No figure: ${call.error}`);
    return { client, call, note, distress: null, standing: "no-figure" };
  }
  const call = client.calls.findLast(own => own.day < week);
  const note = call ? `No call this week. The last was on ${dateText(call.day)}.` : "No call this week, or before it.";
  return { client, call, note, distress: null, standing: "no-call" };
}

function summariesOf(week) {
  const place = summary => STANDINGS.indexOf(summary.standing);
  const isListed = ({ client, standing }) => !(client.isUnknown && standing === "no-call");  // no call was expected
  const summaries = clients.map(client => summaryOf(client, week)).filter(isListed);
  return summaries.sort((one, other) => place(one) - place(other) || other.distress - one.distress);
}
