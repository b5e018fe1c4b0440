// What can be heard of a call: its moments with their marks, or its opening if it has none.

function excerptButton(text, title, excerpt) {
  if (!excerpt) return html("span", { class: "soft" }, `${text} (no sound: the recording is gone or unreadable)`);
  return playButton({ text, title, source: excerpt });
}

function momentRow(client, call, moment, detail = "") {
  const title = `${client.name}, ${dateText(call.day)}, at ${clock(moment.start)}`;
  const name = moment.emotion || (moment.isEarlier ? "marked moment" : "highest point");
  return html("div", { class: "moment row" },
    excerptButton(`${clock(moment.start)} ${name}`, title, moment.excerpt),
    markButtons(call, moment, title),
    detail && html("span", { class: "soft" }, detail),
  );
}

function openingRow(client, call) {
  if (!call.opening) return html("span", { class: "soft" }, "No recording to play");
  const title = `${client.name}, ${dateText(call.day)}`;
  return html("div", { class: "moment row" }, excerptButton("Start of the call", title, call.opening.excerpt));
}

function firstToHear(client, call) {
  return call.moments.length ? momentRow(client, call, call.moments.at(0)) : openingRow(client, call);
}

// Those that were marked, and that this run does not list. One that the run has taken stays when it is withdrawn.
function earlierMoments(call) {
  const distinct = [...call.moments];
  for (const mark of [...call.marks, ...marksIn(call)]) {
    if (!distinct.some(moment => isSameMoment(moment, mark))) {
      distinct.push({ ...mark, emotion: mark.mark === RIGHT ? mark.emotion : "", isEarlier: true });
    }
  }
  return distinct.filter(moment => moment.isEarlier);
}

function allToHear(client, call) {
  const listed = call.moments.map(moment => {
    const detail = `Distress ${distressText(moment.distress)}, ${surenessText(moment.sureness)}`;
    return momentRow(client, call, moment, detail);
  });
  const earlier = earlierMoments(call).map(moment => {
    const detail = moment.distress === null ? "" : `Distress ${distressText(moment.distress)} when it was marked`;
    return momentRow(client, call, moment, detail);
  });
  return [...(listed.length ? listed : [openingRow(client, call)]), ...earlier];
}
