// The live view of the machine: each GPU with its health and what it runs.

/** @param {Gpu} gpu */
const gpuTitle = (gpu) => (gpu.index === null ? gpu.bus : `gpu${gpu.index}`);

/**
 * Returns the text and the tone of a badge.
 * @param {Gpu} gpu
 * @param {string} prefix
 * @returns {[string, "" | "bad" | "good" | "warn"]}
 */
function gpuHealth({ state, last_check: check }, prefix = "") {
  if (state === "unhealthy") return [`${prefix} unhealthy`, "bad"];
  if (state === "busy") return [`${prefix} busy`, "warn"];
  return state === "running" && check?.ok ? [`${prefix} healthy`, "good"] : [`${prefix} ${state}`, ""];
}

/**
 * The indexes of a slot's GPUs, which its name has, as in "gpu0+1.0".
 * @param {LiveSlot} slot
 */
const gpusOfSlot = ({ slot }) => /^gpu([\d+]+)\./.exec(slot)?.[1].split("+").map(Number) ?? [];

/** @param {Gpu} gpu */
function gpuFacts({ memory, memory_used: used, temperature, last_check: check }) {
  /** @param {number} bytes */
  const inGiB = (bytes) => +(bytes / 2 ** 30).toFixed(1);
  return factList([
    ["Memory", memory ? `${used === null ? "" : `${inGiB(used)} of `}${inGiB(memory)} GiB` : null],
    ["Temperature", temperature === null ? null : `${Math.round(temperature)} °C`],
    ["Last check", check ? `${check.ok ? "passed" : "failed"} at ${formatTime(check.time)}` : "none yet"],
  ]);
}

/** @param {Gpu} gpu */
function gpuRemarks({ problem, mig, silent, holder, client_details: clients, faults }) {
  const programs = clients.map(({ pid, user, command }) => `${command ?? "?"} (pid ${pid}${user ? `, ${user}` : ""})`);
  const faultRows = () => html("ul", {}, [...faults].reverse().map(({ time, detail }) =>
    html("li", {}, `${formatTime(time)}: `, html("code", {}, detail))));
  return [
    problem && html("p", { class: "bad" }, `It is fenced, so no test runs on it: ${problem}`),
    mig && html("p", { class: "warn" }, "It is in MIG mode, and cannot be used."),
    silent.length > 0 && html("p", { class: "warn" }, `It gives no answer about: ${silent.join(", ")}`),
    holder && html("p", {}, `It is ${holder.summary}`),
    programs.length > 0 && html("p", {}, `In use by ${programs.join(", ")}`),
    faults.length > 0 && fold(countOf(faults.length, "recent fault"), faultRows),
  ];
}

/**
 * @param {LiveStatus} status
 * @param {LiveSlot[]} slots
 * @param {Campaign[]} campaigns
 */
function workOfCampaign(status, slots, campaigns) {
  const campaign = campaigns.find(({ id }) => id === status.id);
  const link = campaign && html("a", { href: hrefTo("overview", { campaign: status.id }) }, campaignTitle(campaign));
  return [html("div", {}, link), slots.length > 0 && slotList(status, slots, status.id)];
}

/**
 * @param {Gpu} gpu
 * @param {LiveStatus[]} statuses
 * @param {Campaign[]} campaigns
 */
function gpuCard(gpu, statuses, campaigns) {
  const owner = statuses.find(({ id }) => id === gpu.owner);
  const slots = owner?.slots.filter((slot) => gpusOfSlot(slot).includes(gpu.index ?? -1)) ?? [];
  return html("section", { class: `card gpu ${gpu.state}`, "data-key": gpu.bus },
    html("div", { class: "badges" }, html("h2", {}, gpuTitle(gpu)), badge(...gpuHealth(gpu))),
    html("div", { class: "faint" }, [...new Set([gpu.name, gpu.arch, gpu.bus])].filter(Boolean).join(", ")),
    gpuFacts(gpu),
    owner && workOfCampaign(owner, slots, campaigns),
    gpuRemarks(gpu));
}

/** @param {Place} place */
async function drawGpus({ source, campaigns }) {
  const heading = html("h1", {}, "GPUs");
  if (!source.isLive) return [heading, emptyState("Only the page of ", html("code", {}, "campaign web"), " has them.")];
  const gpus = await askDaemon("gpus");
  const running = campaigns.filter(({ state }) => state === "running" || state === "discovering").map(({ id }) => id);
  const ids = new Set([...gpus.flatMap(({ owner }) => owner ?? []), ...running]);
  const statuses = await Promise.all(Array.from(ids, (id) => askDaemon("status", { campaign: String(id) })));
  const elsewhere = statuses.flatMap((status) => {
    const slots = status.slots.filter((slot) => !gpusOfSlot(slot).length);
    return slots.length ? html("div", { "data-key": status.id }, workOfCampaign(status, slots, campaigns)) : [];
  });
  return [
    heading,
    gpus.length
      ? html("div", { class: "cards gpus" }, gpus.map((gpu) => gpuCard(gpu, statuses, campaigns)))
      : emptyState("This machine shows no GPU."),
    elsewhere.length > 0 && [html("h2", {}, "On the CPU or on other hosts"), elsewhere],
  ];
}

registerView({
  name: "gpus",
  title: "GPUs",
  order: 90,
  isGlobal: true,
  isOffered: ({ source }) => source.isLive,
  draw: drawGpus,
});
