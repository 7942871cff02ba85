// The form's fields hold the shapes. The drawing shows them, and adds points to the chosen one.
function startDrawing(drawing) {
  const form = document.querySelector("#areas"), svg = drawing.querySelector("svg");
  const hint = document.querySelector("#hint"), cursor = [0.5, 0.5];
  let chosen = null;
  const field = (shape, name) => shape.querySelector(`[name=${name}]`);
  const pointsOf = shape => {
    const numbers = field(shape, "points").value.split(",").map(parseFloat);
    const pairs = numbers.flatMap((x, index) => (index % 2 ? [] : [[x, numbers[index + 1]]]));
    return pairs.filter(point => point.every(Number.isFinite));
  };
  const setPoints = (shape, points) => {
    field(shape, "points").value = points.flat().map(x => +x.toFixed(3)).join(",");
    paint();
  };

  function add(tag, kind, attributes, text = "") {
    const element = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    for (const [name, value] of Object.entries({ class: kind, ...attributes })) element.setAttribute(name, value);
    element.textContent = text;
  }

  function paint() {
    const inPixels = ([x, y]) => [x * drawing.clientWidth, y * drawing.clientHeight];
    svg.replaceChildren();
    for (const shape of form.querySelectorAll(".shape")) {
      const kind = shape.dataset.kind, points = pointsOf(shape).map(inPixels);
      shape.classList.toggle("chosen", shape === chosen);
      for (const [cx, cy] of points) add("circle", kind, { cx, cy, r: 5 });
      if (points.length < 2) continue;
      const [[x1, y1], [x2, y2]] = points, isRectangle = kind !== "line" && points.length === 2;
      add("polygon", kind, { points: isRectangle ? [x1, y1, x2, y1, x2, y2, x1, y2] : points });
      const [x, y] = [0, 1].map(axis => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
      if (kind !== "line") {
        add("text", kind, { x, y }, kind === "zone" ? field(shape, "name").value : "ignored");
        continue;
      }
      const length = Math.hypot(x2 - x1, y2 - y1) || 1, [dx, dy] = [(y2 - y1) / length, (x1 - x2) / length];
      add("polygon", kind, { points: [x - 8 * dy, y + 8 * dx, x + 16 * dx, y + 16 * dy, x + 8 * dy, y - 8 * dx] });
      add("text", kind, { x: x + 30 * dx, y: y + 30 * dy }, "in");
      add("text", kind, { x: x - 22 * dx, y: y - 22 * dy }, "out");
    }
    const [cx, cy] = inPixels(cursor);
    add("circle", "cursor", { cx, cy, r: 9 });
  }

  function choose(shape) {
    chosen = shape;
    hint.textContent = shape.dataset.kind === "line"
      ? "Tap the two ends of the line, then save. The arrow points in."
      : "Tap two opposite corners, or three or more around the area, then save.";
    setPoints(shape, []);
    drawing.focus();
  }

  function place(point) {
    if (!chosen) return (hint.textContent = "First add a line, a zone or an ignored area.");
    // A finger does not reach the very edge.
    const snapped = point.map(x => (x < 0.025 ? 0 : x > 0.975 ? 1 : x)), before = pointsOf(chosen);
    setPoints(chosen, [...(chosen.dataset.kind === "line" && before.length > 1 ? [] : before), snapped]);
  }

  drawing.onclick = event => {
    const box = drawing.getBoundingClientRect();
    place([(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height]);
  };
  drawing.onkeydown = event => {
    const move = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [1, -1], ArrowDown: [1, 1] }[event.key];
    if (move) cursor[move[0]] = Math.min(1, Math.max(0, cursor[move[0]] + move[1] * (event.shiftKey ? 0.01 : 0.05)));
    else if (event.key === "Enter" || event.key === " ") place([...cursor]);
    else return;
    event.preventDefault();
    paint();
  };
  form.onclick = ({ target }) => {
    const shape = target.closest(".shape"), kind = target.dataset.add;
    if (kind) {
      const fresh = document.querySelector(`#new-${kind}`).content.firstElementChild.cloneNode(true);
      const taken = [...form.querySelectorAll("[name=name]")].map(input => input.value);
      let number = 1;
      while (taken.includes(`${kind} ${number}`)) number++;
      field(fresh, "name").value = `${kind} ${number}`;
      document.querySelector("#shapes").prepend(fresh);
      choose(fresh);
    } else if (target.dataset.do === "draw") choose(shape);
    else if (target.dataset.do === "swap") setPoints(shape, pointsOf(shape).reverse());
    else if (target.dataset.do === "remove") {
      shape.remove();
      chosen = null;
      form.querySelector(".main").focus();
      paint();
    }
  };
  form.oninput = paint;
  new ResizeObserver(paint).observe(drawing);
}
