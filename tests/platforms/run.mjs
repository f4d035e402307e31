// Runs the program's WebAssembly build: node run.mjs MODULE OUTPUT SAVES
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const [module, output, saves] = process.argv.slice(2);
const bytesAt = (address, length) => new Uint8Array(instance.exports.memory.buffer, address >>> 0, length);
const textAt = (address, length) => new TextDecoder().decode(bytesAt(address, length));

const { instance } = await WebAssembly.instantiate(readFileSync(module), {
    env: { now: () => performance.now() / 1000 },
    host: {
        write_file(name, nameLength, bytes, length) {
            if (textAt(name, nameLength) === "panic.txt") console.error(textAt(bytes, length));
            writeFileSync(join(output, textAt(name, nameLength)), bytesAt(bytes, length));
        },
        read_file(name, nameLength, bytes, room) {
            const file = readFileSync(join(saves, textAt(name, nameLength)));
            bytesAt(bytes, room).set(file.subarray(0, room));
            return file.length;
        },
    },
});
process.exitCode = instance.exports.main(0, 0);
