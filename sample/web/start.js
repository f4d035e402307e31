// Starts the reef through miniquad's loader, `gl.js`, and says on the page what went wrong if it cannot run.
"use strict";

function showMessage(text) {
    document.querySelector("#message").textContent = text;
    document.querySelector("main").hidden = false;
}

async function startReef() {
    if (!document.createElement("canvas").getContext("webgl")) {
        showMessage("The reef is drawn with WebGL, which this browser lacks or has switched off. " +
            "Turn on hardware acceleration in its settings, or try another browser.");
        return;
    }
    if (location.protocol === "file:") {
        showMessage("A browser will not load the reef from a file. Serve this folder, for example with " +
            "“python3 -m http.server”.");
        return;
    }
    const response = await fetch("sample.wasm");
    if (!response.ok) throw new Error(`the server answered ${response.status} for sample.wasm`);
    const bytes = await response.arrayBuffer();
    if (!WebAssembly.validate(bytes)) throw new Error("sample.wasm is damaged, or this browser lacks WebAssembly SIMD");

    // The loader's own clock has whole milliseconds, too coarse to time a step.
    importObject.env.now = () => (performance.timeOrigin + performance.now()) / 1000;
    importObject.env.show_message = (text, length) =>
        showMessage(new TextDecoder().decode(new Uint8Array(wasm_memory.buffer, text >>> 0, length)));
    const hideMessage = () => { document.querySelector("main").hidden = true; };
    miniquad_add_plugin({ name: "reef", version: 1, on_init: hideMessage });
    // The loader insists on this type, which not every server sends.
    load(URL.createObjectURL(new Blob([bytes], { type: "application/wasm" })));
}

addEventListener("error", (event) => showMessage(`The reef has stopped: ${event.message}. The console says more.`));
startReef().catch((error) => showMessage(`The reef cannot start: ${error.message}.`));
