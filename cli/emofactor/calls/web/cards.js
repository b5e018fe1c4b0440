// A client's card, which opens to show their calls, and their line on paper.

const ITEMS_AT_ONCE = 50;

// Returns the first new element.
function appendInParts(list, { items, elementOf, noun }) {
  const elements = items.slice(0, ITEMS_AT_ONCE).map(elementOf);
  const rest = items.slice(ITEMS_AT_ONCE);
  list.append(...elements);
  if (rest.length) {
    const more = button({ class: "more" }, `Show more ${noun} (${rest.length} left)`, () => {
      more.parentNode.remove();
      const first = appendInParts(list, { items: rest, elementOf, noun });
      first.tabIndex = -1;
      first.focus();
    });
    list.append(html("li", {}, more));
  }
  return elements.at(0);
}

function outcomeOf(call) {
  if (!hasFigure(call)) return [`No figure: ${call.error}`];
  const distress = html("strong", { class: isHigh(call) ? "high" : "" }, `Distress ${distressText(call.distress)}`);
  return [distress, changeText(call)];
}

function callItem(client, call) {
  const facts = joined(
    call.written,
    hasFigure(call) && `${Math.round(call.speech_seconds)} s of the client's speech, found ${call.found}`,
    unscoredText(call),
    hasFigure(call) && modelText(call),
  );
  return html("li", { class: "call" },
    html("div", { class: "row" }, html("h3", {}, dateText(call.day)), ...outcomeOf(call)),
    html("p", { class: "soft" }, facts),
    call.timeline.length && timeline(call),
    ...allToHear(client, call),
  );
}

async function fillCalls(list, client) {
  try {
    const latestFirst = (await loadCalls(client)).toReversed();
    list.replaceChildren();
    appendInParts(list, { items: latestFirst, elementOf: call => callItem(client, call), noun: "calls" });
  } catch (error) {
    list.replaceChildren(html("li", { class: "notice" }, error.message));
  }
}

async function fillLead(lead, { client, call: listed }) {
  try {
    const call = await loadCall(client, listed);
    const isOtherModel = hasFigure(call) && call.model !== data.model;
    const facts = joined(unscoredText(call), isOtherModel && modelText(call));
    lead.append(firstToHear(client, call), facts && html("p", { class: "soft" }, facts));
  } catch (error) {
    lead.append(html("p", { class: "soft" }, error.message));
  }
}

function figureBadge({ distress, standing }) {
  if (distress === null) {
    const dash = html("strong", { "aria-hidden": true }, "–");
    return html("div", { class: "figure none" }, dash, standing === "no-call" ? "no call" : "no figure");
  }
  return html("div", { class: `figure ${standing}` }, html("strong", {}, distressText(distress)), "distress");
}

function openButton(list, client) {
  const text = counted(client.calls.length, "call");
  return button({ class: "open", "aria-expanded": false, "aria-label": `${text}: ${client.name}` }, text, pressed => {
    list.hidden = !list.hidden;
    pressed.setAttribute("aria-expanded", !list.hidden);
    if (!list.hidden) fillCalls(list, client);
  });
}

function clientCard(summary, period) {
  const { client, call, note, distress } = summary;
  const list = html("ol", { class: "calls", hidden: "" });
  const lead = html("div", { class: "lead" });
  if (call) fillLead(lead, summary);
  const who = html("div", { class: "who" },
    html("h2", { dir: "auto" }, client.name),
    html("p", { class: "soft" }, joined(note, distress !== null && changeText(call))),
    openButton(list, client),
  );
  const head = html("div", { class: "head" }, figureBadge(summary), who, trend(client, period), lead);
  return html("li", { class: "client card" }, head, list);
}

function printedRow({ client, call, note, distress, standing }) {
  const hasChange = distress !== null && call.change !== null;
  return html("tr", { class: standing },
    html("th", { scope: "row" }, html("bdi", {}, client.name)),
    html("td", { class: "number" }, distress !== null && distressText(distress)),
    html("td", { class: "number" }, hasChange && signed(call.change)),
    html("td", {}, note),
  );
}
