const genome = JSON.parse(document.getElementById("genome").textContent);
const tip = document.getElementById("tip");

function describe(series, place) {
  const [region, variants] = genome.chunks[place];
  const lines = [region, `Chunk ${place + 1}, ${variants} variant${variants === 1 ? "" : "s"}`];
  for (const [name, [decimals, ...units]] of series) {
    const value = units[place] === null ? "NA" : (units[place] / 10 ** decimals).toFixed(decimals);
    lines.push(`${name} ${value.replace("-", "−")}`);
  }
  return lines.join("\n");
}

// Where chunks are thinner than a pointer can aim, the highest one nearby is meant.
function chunkAt(series, share, width) {
  const place = Math.floor((share - genome.left) / genome.step);
  if (place < 0 || place >= genome.chunks.length) return null;
  const reach = Math.floor(2 / (genome.step * width));
  const units = series.at(-1)[1].slice(1);
  let best = place;
  for (let near = place - reach; near <= place + reach; near++) {
    if (units[near] > units[best]) best = near;
  }
  return best;
}

function hide(figure) {
  figure.classList.remove("pointed");
  tip.hidden = true;
}

function show(figure, event) {
  const series = Object.entries(figure.dataset).map(([name, text]) => [name, JSON.parse(text)]);
  const box = figure.getBoundingClientRect();
  const place = chunkAt(series, (event.clientX - box.left) / box.width, box.width);
  if (place === null) return hide(figure);
  const cursor = figure.querySelector(".cursor");
  cursor.style.left = `${100 * (genome.left + place * genome.step)}%`;
  cursor.style.width = `${100 * genome.step}%`;
  figure.classList.add("pointed");
  tip.textContent = describe(series, place);
  tip.hidden = false;
  const right = document.documentElement.clientWidth - tip.offsetWidth - 4;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, right))}px`;
  tip.style.top = `${Math.max(0, event.clientY - tip.offsetHeight - 12)}px`;
}

for (const figure of document.querySelectorAll(".chunks")) {
  // A tap sends these too.
  figure.addEventListener("mousemove", (event) => show(figure, event));
  figure.addEventListener("mouseleave", () => hide(figure));
}

for (const link of document.querySelectorAll("#answers a")) {
  link.addEventListener("click", () => (document.querySelector(link.hash).open = true));
}
addEventListener("beforeprint", () => {
  for (const trait of document.querySelectorAll(".trait")) trait.open = true;
});
