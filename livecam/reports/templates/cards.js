// A clip plays in its card, with the time of day if it was recorded live.
document.addEventListener("click", event => {
  const link = event.target.closest(".card .play");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const card = link.closest(".card"), screen = card.querySelector(".screen");
  const before = [...screen.children], clock = document.createElement("span");
  const video = Object.assign(document.createElement("video"), { controls: true, playsInline: true });
  for (const other of document.querySelectorAll("video")) other.pause();
  clock.className = "clock";
  clock.hidden = true;
  video.ontimeupdate = () => {
    if (!link.dataset.clock) return;
    const time = new Date(Date.parse(link.dataset.clock) + 1000 * video.currentTime);
    clock.textContent = time.toISOString().slice(11, 19);
    clock.hidden = false;
  };
  video.onerror = () => {
    screen.replaceChildren(...before);
    const file = Object.assign(document.createElement("a"), { href: link.href, textContent: "Open the file" });
    card.querySelector(".missing").replaceChildren("It is missing, or this browser cannot play it. ", file);
    file.focus();
  };
  video.src = link.href;
  screen.replaceChildren(video, clock);
  video.focus();
  video.play().catch(() => {});
});
