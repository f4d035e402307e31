// Shapes say which editor a value gets. Components' shapes come from the game. Authoring values' shapes are made
// here from their JSON Schema.

/** A shape may be the key of another in `shapes`. */
export function resolve(shape, shapes) {
  while (typeof shape !== "object") shape = shapes[shape];
  return shape;
}

/** A harmless value to start from. */
export function blank(shape, shapes, name) {
  shape = resolve(shape, shapes);
  const repeat = (length) => Array.from({ length }, () => blank(shape.of, shapes));
  switch (shape.kind) {
    case "bool": return false;
    case "char": return "a";
    case "whole": return Math.max(0, Number(shape.least ?? 0));
    case "real": return name === "scale" ? 1 : 0;
    case "text": return "";
    case "duration": return { secs: 0, nanos: 0 };
    case "entity": return "null";
    case "vector": return identity(shape) ?? repeat(shape.length);
    case "list": return repeat(shape.length ?? 0);
    case "tuple": return shape.members.map((member) => blank(member, shapes));
    case "struct":
      return Object.fromEntries(shape.fields.map((own) => [own.name, own.default ?? blank(own.of, shapes, own.name)]));
    case "enum": return blankVariant(shape.variants[0], shapes);
    default: return null;
  }
}

export function blankVariant({ name, of }, shapes) {
  return of === null ? name : { [name]: blank(of, shapes) };
}

/** The side of a square matrix, or nothing for another vector. */
export const sideOf = (vector) => (/Mat\d/.test(vector.name) ? Math.sqrt(vector.length) : undefined);

function identity(vector) {
  if (/Quat/.test(vector.name)) return [0, 0, 0, 1];
  const side = sideOf(vector);
  return side && Array.from({ length: vector.length }, (_, at) => Number(at % (side + 1) === 0));
}

/** Gives the `shapes` of a schema's definitions, and the shape of each of its `properties`. */
export function fromJsonSchema(schema) {
  const convertAll = (schemas) => Object.entries(schemas ?? {}).map(([name, own]) => [name, convert(own)]);
  return { shapes: Object.fromEntries(convertAll(schema.$defs)), properties: new Map(convertAll(schema.properties)) };
}

function convert(schema) {
  if (schema.$ref) return schema.$ref.split("/").pop();
  if (schema.anyOf) return convertChoice(schema.anyOf);
  switch ([schema.type].flat()[0]) {
    case "boolean": return { kind: "bool" };
    case "integer": return { kind: "whole", least: schema.minimum, greatest: schema.maximum };
    case "number": return { kind: "real" };
    case "string": return { kind: "text" };
    case "array": return convertArray(schema);
    case "object": return schema.properties ? convertRecord(schema) : { kind: "json" };
    default: return { kind: "json" };
  }
}

function convertRecord(schema) {
  const fields = Object.entries(schema.properties);
  const field = ([name, own]) => ({ name, of: convert(own), default: own.default, description: own.description });
  return { kind: "struct", fields: fields.map(field) };
}

function convertArray(schema) {
  if (schema.prefixItems) return { kind: "tuple", members: schema.prefixItems.map(convert) };
  const of = convert(schema.items ?? {});
  const length = schema.minItems === schema.maxItems ? schema.minItems : undefined;
  return { kind: length <= 4 && ["real", "whole"].includes(of.kind) ? "vector" : "list", name: "", of, length };
}

function convertChoice(choices) {
  const variants = new Map();
  for (const choice of choices) {
    const name = choice.const ?? (choice.required?.length === 1 ? choice.required[0] : undefined);
    // A variant's usual spelling comes first.
    if (name !== undefined && !variants.has(name)) {
      variants.set(name, { name, of: "const" in choice ? null : convert(choice.properties[name]) });
    }
  }
  if (variants.size > 0) return { kind: "enum", variants: [...variants.values()] };
  const others = choices.filter((choice) => choice.type !== "null");
  const inner = others.length === 1 ? convert(others[0]) : { kind: "json" };
  return others.length < choices.length ? { kind: "option", of: inner } : inner;
}
