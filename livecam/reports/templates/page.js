{% include "cards.js" %}

{% include "areas.js" %}

const pause = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds));
const show = (element, text) => element && element.textContent !== text && (element.textContent = text);

// A picture is asked for only while it is on screen, and only once the last has come.
async function keepLive(image) {
  for (;;) {
    const box = image.getBoundingClientRect();
    if (!document.hidden && box.bottom > 0 && box.top < innerHeight) {
      image.src = `${image.dataset.live}?${Date.now()}`;
      await image.decode().catch(() => pause(2000));
    }
    await pause(200);
  }
}

async function keepState() {
  const notices = document.querySelector("#notices"), news = document.querySelector("#news");
  for (;;) {
    await pause(2000);
    if (document.hidden) continue;
    const answer = await fetch("/state").catch(() => null);
    if (answer?.status === 401) return location.reload();
    const state = answer?.ok ? await answer.json().catch(() => null) : null;
    show(notices, state ? state.notices : "livecam does not answer.");
    document.querySelectorAll("[data-state]").forEach((text, index) => {
      show(text, state ? state.cameras[index] : "");
      text.closest(".card").querySelector("img").classList.toggle("stale", !/^(Watch|Record)/.test(text.textContent));
    });
    if (!state) continue;
    show(document.querySelector("#teaching"), state.teaching);
    if (news) news.hidden = state.latest <= +news.dataset.latest;
  }
}

// Arrow keys change a list's value at each step, so by keyboard a filter waits for its button.
const filters = document.querySelector(".filters");
if (filters) {
  let byKeyboard = false;
  filters.onkeydown = () => (byKeyboard = true);
  filters.onpointerdown = () => (byKeyboard = false);
  filters.onchange = () => byKeyboard || filters.submit();
}
document.querySelectorAll("[data-live]").forEach(keepLive);
document.querySelectorAll("#drawing").forEach(startDrawing);
keepState();
