// One player for the whole page. Escape stops it.

const audio = document.querySelector("audio");
let currentButton = null;

function playButton({ text, title, source }) {
  const attributes = { class: "play", "aria-label": `Play ${text}: ${title}` };
  return button(attributes, `▶\uFE0E ${text}`, pressed => play(pressed, title, source));
}

async function play(pressed, title, source) {
  stopPlaying();
  currentButton = pressed;
  currentButton.classList.add("current");
  byId("player").hidden = false;
  byId("playing").textContent = title;
  audio.src = source;
  try {
    await audio.play();
  } catch (error) {
    if (error.name === "NotSupportedError") {
      byId("playing").textContent = "This excerpt is missing, or this browser cannot play MP3.";
    }
  }
}

function stopPlaying() {
  audio.pause();
  currentButton?.classList.remove("current");
  if (byId("player").contains(document.activeElement)) {
    currentButton?.focus();
  }
  byId("player").hidden = true;
}

byId("stop").addEventListener("click", stopPlaying);
window.addEventListener("keydown", event => event.key === "Escape" && stopPlaying(), { capture: true });
