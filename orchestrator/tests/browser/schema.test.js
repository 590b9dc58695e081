// The JSON Schema, read as editors read it.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import Ajv from "ajv";
import { parse } from "yaml";
import { caravan, drive, example, repository } from "./common.js";

const validate = new Ajv({ allowUnionTypes: true, validateFormats: false }).compile(JSON.parse(caravan(0, "schema")));
const accepts = (yaml) => validate(parse(yaml, { merge: true }));

test("it accepts every example, and a scenario as a run saves it", () => {
  const files = ["topologies", "studies"].flatMap((folder) =>
    readdirSync(join(repository, folder)).map((name) => join(folder, name)),
  );
  const saved = readFileSync(join(drive("sim", example("topologies/field-team.yaml")), "scenario.yaml"), "utf8");
  const texts = [...files.filter((file) => file.endsWith(".yaml")), "orchestrator/src/cli/example.yaml"].map(example);
  assert.ok(texts.length > 20);
  for (const text of [...texts, saved]) assert.ok(accepts(text), `${text}\n${JSON.stringify(validate.errors)}`);
});

test("it refuses mistakes", () => {
  const mistakes = [
    "durration: 5s",
    "duration: 5",
    "ssme: { variant: tikets }",
    "links: [[a]]",
    "events: [{ crash: a }]",
  ];
  assert.deepEqual(mistakes.filter(accepts), []);
});
