// Runs a copy of the game in `../outside`, away from the workspace.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const repository = fileURLToPath(new URL("../..", import.meta.url));
export const TARGET = path.join(repository, "target/outside");
const env = { ...process.env, CARGO_TARGET_DIR: TARGET };
export const RUN = ["run", "--quiet", "--profile=quick", "--features=tide,kiln-ecs/reload", "--", "two words", "--flag"];

/** Only a test that is about to fail waits for as long as this allows. */
export async function until(what, check, seconds = 120) {
  for (const end = Date.now() + 1000 * seconds; Date.now() < end; await sleep(20)) {
    const result = await Promise.resolve().then(check).catch(() => false);
    if (result) return result;
  }
  throw new Error(`it never happened that ${what}`);
}

export class Harbour {
  folder = fs.mkdtempSync(path.join(os.tmpdir(), "kiln harbour "));
  said = "";

  constructor() {
    fs.cpSync(path.join(repository, "tests/outside"), this.folder, { recursive: true });
    fs.copyFileSync(path.join(repository, "Cargo.lock"), path.join(this.folder, "Cargo.lock"));
    this.edit("Cargo.toml", '"../../runtime"', JSON.stringify(path.join(repository, "runtime")));
    // One of Kiln's features comes from the command line instead.
    this.edit("Cargo.toml", ', "reload"', "");
  }

  read(file) {
    return fs.readFileSync(path.join(this.folder, file), "utf8");
  }

  write(file, text) {
    fs.mkdirSync(path.dirname(path.join(this.folder, file)), { recursive: true });
    fs.writeFileSync(path.join(this.folder, file), text);
  }

  edit(file, old, replacement) {
    const text = this.read(file);
    const edited = text.replaceAll(old, replacement);
    if (edited === text) throw new Error(`${file} has no ${old}`);
    this.write(file, edited);
  }

  build(command) {
    execFileSync("cargo", command, { cwd: this.folder, env });
  }

  /** Runs Cargo with these arguments, or else a `program` in the target folder. */
  async start(command = RUN, program) {
    this.process = spawn(program ? path.join(TARGET, program) : "cargo", command, { cwd: this.folder, env });
    this.ended = new Promise((resolve) => this.process.on("exit", resolve));
    this.process.stderr.on("data", (text) => (this.said += text));
    this.url = await new Promise((resolve, reject) => {
      this.process.stdout.on("data", (text) => resolve(new URL(String(text).trim())));
      this.ended.then(() => reject(new Error(this.said)));
    });
    // The address is printed, and may be answered, before any system has run.
    await until("the first frame has run", async () => (await this.call("status")).frame > 0);
    return this;
  }

  /** Makes an edit, and waits for the game to say something about it. */
  async saying(words, edit) {
    this.said = "";
    edit();
    await until(`it said ${words}`, () => words.test(this.said)).catch(() => assert.fail(this.said));
  }

  async call(method, parameters = {}) {
    const headers = { Authorization: `Bearer ${this.url.hash.replace("#token=", "")}` };
    const response = await fetch(new URL(`/v1/${method}`, this.url), { method: "POST", headers, body: JSON.stringify(parameters) });
    const body = await response.json();
    if (!response.ok) throw new Error(body.error.message);
    return body;
  }

  /** The components of the first entity that a search finds, by type. */
  async components(query) {
    const [{ entity }] = (await this.call("search", { query })).rows;
    const { components } = await this.call("entity", { entity });
    return Object.fromEntries(components.map((own) => [own.type, own.value]));
  }

  async resource(name) {
    return (await this.call("resources")).resources.find((own) => own.type === name).value;
  }

  async stop(signal = "SIGINT") {
    this.process.kill(signal);
    await this.ended;
  }

  async remove() {
    await this.stop();
    fs.rmSync(this.folder, { recursive: true });
  }
}
