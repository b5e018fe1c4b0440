// The clients and their calls. The page holds a few fields of every call; the rest is in a file for each client.

const hasFigure = call => call.distress !== null;
const isHigh = ({ distress }) => distress >= data.alarm;

function callsOf(columns) {
  const fields = Object.keys(columns);
  return columns.date.map((date, row) => {
    const call = Object.fromEntries(fields.map(field => [field, columns[field][row]]));
    return { ...call, day: dayOf(date) };
  });
}

// Each client's calls are in the order of their dates.
const clients = data.clients.map(({ columns, ...client }) => ({ ...client, calls: callsOf(columns) }));

// A page that is opened from disk can load a script, but cannot fetch a file. The script calls `receiveCalls`.
const received = new Map();
window.receiveCalls = (id, calls) => received.set(id, calls);

function loadCalls(client) {
  client.loading ??= new Promise((resolve, reject) => {
    const script = html("script", { src: `report/${client.id}.js` });
    script.onload = () => resolve(received.get(client.id).map(call => ({ ...call, day: dayOf(call.date) })));
    script.onerror = () => reject(new Error("Reload this page. The folder 'report' must lie beside it."));
    document.head.append(script);
  });
  return client.loading;
}

// All fields of one of the client's calls.
async function loadCall(client, { date, recording, channel }) {
  const calls = await loadCalls(client);
  const call = calls.find(own => own.date === date && own.recording === recording && own.channel === channel);
  if (!call) throw new Error("A later run has changed the calls. Reload this page.");
  return call;
}
