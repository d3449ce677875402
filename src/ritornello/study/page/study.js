const LEAST_SECONDS = 5; // of each clip, before it can be rated
const CODE = /^[0-9a-f]{32}$/;
const $ = (id) => document.getElementById(id);
const form = $("trial");
const players = () => [...form.querySelectorAll("audio")];

let code, state, sending = false;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function newCode() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

// A browser that allows no storage still has the personal link.
function remember(given) {
  try {
    code = given ?? localStorage.getItem("listener") ?? newCode();
    localStorage.setItem("listener", code);
  } catch {
    code = given ?? newCode();
  }
}

// Tries until the server is back. That is safe, since it counts a resent answer once.
async function post(path, request, read) {
  for (;;) {
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(request) };
    const response = await fetch(path, options).catch(() => null);
    if (response?.status === 410) return null;
    if (response && !response.ok && response.status < 500) throw new Error(await response.text());
    const content = response?.ok && (await response[read]().catch(() => null));
    if (content) return content;
    $("status").textContent = "The study cannot be reached. Keep this page open: it is trying again.";
    await new Promise((resolve) => setTimeout(resolve, 2000));
  }
}

function heard({ played }) {
  let seconds = 0;
  for (let at = 0; at < played.length; at++) seconds += played.end(at) - played.start(at);
  return seconds;
}

function update() {
  const listened = players().every((audio) => heard(audio) >= Math.min(LEAST_SECONDS, 0.8 * audio.duration));
  const answered = form.checkValidity();
  $("send").disabled = sending || !listened || !answered;
  $("hint").textContent = !listened ? "Listen first." : !answered ? "Answer every question." : "";
}

function player(sound, at) {
  const name = state.clips > 1 ? ["First passage", "Second passage"][at] : "";
  const audio = element("audio", { controls: true, src: URL.createObjectURL(sound), ontimeupdate: update });
  audio.setAttribute("controlslist", "nodownload noplaybackrate");
  audio.ariaLabel = name || "The piece";
  audio.onplay = () => players().forEach((other) => other !== audio && other.pause());
  return element("figure", {}, element("figcaption", { hidden: !name }, name), audio);
}

function scale({ name, text, low, high }) {
  const choices = [1, 2, 3, 4, 5].map((value) => {
    const ariaLabel = { 1: `1, ${low}`, 5: `5, ${high}` }[value] ?? `${value}`;
    return element("label", {}, element("input", { type: "radio", name, value, required: true, ariaLabel }), value);
  });
  return element(
    "fieldset",
    {},
    element("legend", {}, text),
    element("div", { className: "scale" }, ...choices),
    element("div", { className: "ends" }, element("span", {}, low), element("span", {}, high)),
  );
}

// With no state, as when a piece has left the study, the server is asked for one.
async function show(given) {
  state = given ?? (await post("next", { code }, "json"));
  form.hidden = true;
  for (const audio of players()) URL.revokeObjectURL(audio.src);
  $("players").replaceChildren();
  $("listener").textContent = state.listener;
  $("link").value = `${location.origin}${location.pathname}#${code}`;
  $("you").hidden = false;
  $("intro").hidden = state.done > 0;
  $("end").hidden = Boolean(state.trial);
  if (state.trial) {
    $("status").textContent = "Loading the music…";
    const { trial, clips, done, total, questions } = state;
    const sounds = await Promise.all(Array.from({ length: clips }, (_, clip) => post("sound", { trial, clip }, "blob")));
    if (sounds.includes(null)) return show();
    $("place").textContent = `${clips > 1 ? "Pair" : "Piece"} ${done + 1} of ${total}`;
    Object.assign($("progress"), { max: total, value: done });
    $("players").replaceChildren(...sounds.map(player));
    $("questions").replaceChildren(...questions.map(scale));
    form.hidden = sending = false;
    update();
    $("place").focus();
  }
  $("status").textContent = "";
}

async function send() {
  const ratings = Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, Number(value)]));
  const seconds = players().reduce((sum, audio) => sum + heard(audio), 0);
  sending = true;
  update();
  await show(await post("answer", { code, trial: state.trial, ratings, heard_seconds: Math.round(10 * seconds) / 10 }, "json"));
}

function fail(error) {
  $("status").textContent = `Something went wrong: ${error.message}. Please load the page again.`;
}

form.onchange = update;
form.onsubmit = (event) => {
  event.preventDefault();
  if (!$("send").disabled) send().catch(fail);
};
$("link").onfocus = () => $("link").select();
$("other").onclick = () => {
  if (confirm("Start afresh, as a different person? The answers so far stay saved.")) location.hash = newCode();
};
onhashchange = () => location.reload();

// The code leaves the address bar, so that passing the address on does not make two people one listener.
remember(CODE.test(location.hash.slice(1)) ? location.hash.slice(1) : null);
history.replaceState(null, "", location.pathname);
show().catch(fail);
