const PIXELS = 720;

for (const player of document.querySelectorAll(".player")) {
  const data = JSON.parse(player.querySelector("script").textContent);
  const [model, epsilon] = player.querySelectorAll("select");
  const [button, slider, clock] = ["button", "input", "output"].map((tag) => player.querySelector(tag));
  const frames = data.observed + data.truth.length;
  let playing = !matchMedia("(prefers-reduced-motion: reduce)").matches;

  data.models.forEach((entry, i) => model.add(new Option(entry.title, i)));
  data.epsilons.forEach((value, i) => epsilon.add(new Option(value, i + 1)));
  model.value = data.first;
  epsilon.value = 2;
  slider.max = frames - 1;

  function drawView(figure, scene, name, frame) {
    const canvas = figure.querySelector("canvas");
    canvas.width = canvas.height = PIXELS;
    const pen = canvas.getContext("2d");
    const scale = PIXELS / data.span;
    const pose = (joints, colour, dashes) => {
      Object.assign(pen, { strokeStyle: colour, lineWidth: 5, lineCap: "round" });
      pen.setLineDash(data.bones.length ? dashes : []);
      pen.beginPath();
      for (const [a, b] of data.bones) {
        pen.moveTo(PIXELS / 2 + scale * joints[a][0], PIXELS / 2 - scale * joints[a][1]);
        pen.lineTo(PIXELS / 2 + scale * joints[b][0], PIXELS / 2 - scale * joints[b][1]);
      }
      for (const [x, y] of data.bones.length ? [] : joints) {
        pen.rect(PIXELS / 2 + scale * x - 2, PIXELS / 2 - scale * y - 2, 4, 4);
      }
      pen.stroke();
    };
    if (frame < data.observed) {
      pose(scene.history[frame], "#777", []);
    } else {
      pose(data.truth[frame - data.observed], "#1f77b4", []);
      pose(scene.forecast[frame - data.observed], "#d62728", [9, 11]);
    }
    pen.font = "30px system-ui, sans-serif";
    pen.fillRect(20, PIXELS - 22, 500 * scale, 4);
    pen.fillText("500 mm", 20, PIXELS - 32);
    figure.querySelector("figcaption").textContent = `${name}: ${scene.error} mm`;
  }

  function draw() {
    const { scenes } = data.models[model.value];
    const [clean, attacked] = player.querySelectorAll("figure");
    const frame = slider.valueAsNumber;
    drawView(clean, scenes[0], "Clean", frame);
    drawView(attacked, scenes[epsilon.value], "Attacked", frame);
    clock.value = `${Math.round((frame + 1 - data.observed) * data.frameMs)} ms`;
    button.textContent = playing ? "Pause" : "Play";
  }

  button.onclick = () => {
    playing = !playing;
    draw();
  };
  slider.oninput = () => {
    playing = false;
    draw();
  };
  model.onchange = epsilon.onchange = draw;
  setInterval(() => {
    if (!playing) return;
    slider.value = (slider.valueAsNumber + 1) % frames;
    draw();
  }, 2 * data.frameMs);
  draw();
}
