// The source of a report that is a file. It answers from the parts that html.c has packed into the page.

const ROWS_BY_DEFAULT = 50;
const MOST_ROWS = 500;

/** @type {Outcome[]} In the order of their numbers. */
const PACKED_OUTCOMES = [
  "passed", "skipped", "xfailed", "failed", "error", "timedout", "missed", "pending", "excluded", "not_run",
];

/**
 * A test as the file lists it. `file` and `cluster` are positions in the campaign's files and clusters, and `details`
 * is the number of the part that has the test's details, or 0.
 * @typedef {[nodeid: string, file: number, outcome: number, duration: number | null, message?: string,
 *   flaky?: boolean, details?: number, cluster?: number, provisional?: boolean, change?: Change]} PackedTest
 */

/** Whether this page has its data within it. */
const isReportFile = () => document.querySelector("script[data-part]") !== null;

/**
 * A part is JSON, compressed with zlib and written in base64.
 * @param {string} name
 * @returns {Promise<any>}
 */
async function unpackPart(name) {
  const element = document.querySelector(`script[data-part="${CSS.escape(name)}"]`);
  if (!element) throw new Error("This report does not have that campaign or view.");
  const Decompression = /** @type {any} */ (window).DecompressionStream;
  if (!Decompression) throw new Error("This browser is too old to read the report: it has no DecompressionStream.");
  try {
    const text = atob(element.textContent ?? "");
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    return await new Response(new Response(bytes).body?.pipeThrough(new Decompression("deflate"))).json();
  } catch {
    throw new Error("This part of the report is damaged. The file may have been cut short.");
  }
}

/**
 * Returns a test of whether some texts have all the words between them.
 * @param {string | undefined} words
 */
function matcherOfWords(words) {
  const wanted = (words ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  return (/** @type {(string | null | undefined)[]} */ ...texts) => {
    const text = wanted.length ? texts.join("\n").toLowerCase() : "";
    return wanted.every((word) => text.includes(word));
  };
}

/**
 * @template Row
 * @param {Row[]} all
 * @param {(row: Row) => boolean} isWanted
 * @param {Paging} paging
 * @returns {Page<Row>}
 */
function pageOfRows(all, isWanted, { offset = 0, limit = ROWS_BY_DEFAULT }) {
  const found = all.filter(isWanted);
  const rows = found.slice(offset, offset + Math.min(limit, MOST_ROWS));
  return { rows, offset, matches: found.length, total: all.length };
}

/**
 * @param {PackedTest} test
 * @param {string} wanted
 */
function packedTestIs([, , outcome, , , flaky, , cluster, , change], wanted) {
  if (wanted === "unresolved") return cluster !== undefined;
  if (wanted === "new") return change === "new" || change === "changed";
  if (wanted === "flaky") return flaky === true;
  return wanted === "all" || wanted === PACKED_OUTCOMES[outcome];
}

/** @returns {Source} */
function fileSource() {
  /** @type {Map<string, Promise<any>>} */
  const parts = new Map();

  /** @param {string} name */
  function part(name) {
    const unpacked = parts.get(name) ?? unpackPart(name);
    parts.set(name, unpacked);
    return unpacked;
  }

  /** @type {(campaign: string) => Promise<Cluster[]>} */
  const clustersOf = (campaign) => part(`${campaign}/clusters`);

  /** @param {string} campaign */
  async function testsOf(campaign) {
    /** @type {[PackedTest[], Cluster[], Answers["files"]]} */
    const [tests, clusters, { files }] = await Promise.all([
      part(`${campaign}/tests`),
      clustersOf(campaign),
      part(`${campaign}/files`),
    ]);
    const signatureOf = (/** @type {PackedTest} */ test) => clusters[test[7] ?? -1]?.signature ?? null;
    /** @type {(test: PackedTest) => TestRow} */
    const rowOf = (test) => {
      const [nodeid, at, code, duration, message = "", flaky = false, , , provisional = false, change = null] = test;
      const [file, outcome, signature] = [files[at].file, PACKED_OUTCOMES[code], signatureOf(test)];
      return { nodeid, file, outcome, duration, message, flaky, provisional, change, signature };
    };
    return { tests, files, signatureOf, rowOf };
  }

  /** @param {TestsQuery} query */
  async function listTests(query) {
    const { tests, files, signatureOf, rowOf } = await testsOf(query.campaign);
    const hasWords = matcherOfWords(query.words);
    const isWanted = (/** @type {PackedTest} */ test) =>
      packedTestIs(test, query.outcome || "all") &&
      (!query.file || files[test[1]].file === query.file) &&
      (!query.cluster || signatureOf(test) === query.cluster) &&
      hasWords(test[0], test[4], signatureOf(test));
    const page = pageOfRows(tests, isWanted, query);
    return { ...page, rows: page.rows.map(rowOf) };
  }

  /** @param {ClustersQuery} query */
  async function listClusters(query) {
    const hasWords = matcherOfWords(query.words);
    const isWanted = (/** @type {Cluster} */ cluster) =>
      (query.only !== "new" || cluster.new > 0) &&
      (query.only !== "unowned" || !cluster.owner) &&
      hasWords(cluster.signature, cluster.excerpt, cluster.example, cluster.owner, cluster.finding);
    return pageOfRows(await clustersOf(query.campaign), isWanted, query);
  }

  /** @param {{campaign: string, signature: string}} query */
  async function findCluster({ campaign, signature }) {
    const cluster = (await clustersOf(campaign)).find((each) => each.signature === signature);
    if (!cluster) throw new Error("No test of this campaign fails with that signature.");
    return cluster;
  }

  /**
   * @param {{campaign: string, test: string}} query
   * @returns {Promise<Test>}
   */
  async function findTest({ campaign, test: nodeid }) {
    const { tests, rowOf } = await testsOf(campaign);
    const test = tests.find((each) => each[0] === nodeid);
    if (!test) throw new Error("This campaign has no such test.");
    /** @type {Test[]} */
    const details = test[6] ? await unpackPart(`${campaign}/details/${test[6]}`) : [];
    const row = rowOf(test);
    const reason = row.signature
      ? "The file reached its limit of size before this test."
      : "The file has details only of the tests that failed, are flaky, or have a note or a correction.";
    const left_out = `${reason} \`campaign web\` and \`campaign show\` have the attempts and output of every test.`;
    const bare = { ...row, attempts: [], repro: null, history: [], notes: [], corrections: [], left_out };
    return details.find((each) => each.nodeid === nodeid) ?? bare;
  }

  return {
    isLive: false,
    /** @param {Query} query */
    ask(query) {
      if (query.ask === "tests") return listTests(query);
      if (query.ask === "test") return findTest(query);
      if (query.ask === "clusters") return listClusters(query);
      if (query.ask === "cluster") return findCluster(query);
      return part("campaign" in query ? `${query.campaign}/${query.ask}` : query.ask);
    },
  };
}
